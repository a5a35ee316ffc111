#!/bin/bash
# Each of lint-layout's checks passes a small tree that is in order, and fails it once it is not.
# shellcheck disable=SC2317 # `check` calls the functions
set -u
: "${top_srcdir:?}"
# shellcheck source=tests/support/tap.sh
. "$top_srcdir/tests/support/tap.sh"

# add FILE [HEADER]...
add() {
    mkdir -p "$(dirname "$1")"
    touch "$1"
    for header in "${@:2}"; do
        echo "#include $header" >>"$1"
    done
}

make_tree() {
    cd "$(mktemp -d -p "$work")"
    mkdir build-aux
    cat >build-aux/layout <<END
# A comment.
.: libscope/include scopecheck
libscope: include core
scopecheck: abi shim
scopecheck: abi target cli
scopecheck/target: memory live .
END
    add libscope/include/scope.h '<stdio.h>'
    add libscope/core/task.h '"scope.h"'
    add scopecheck/abi/scopecheck.h
    add scopecheck/shim/wrap.h '"abi/scopecheck.h"' '"scope.h"'
    add scopecheck/target/memory.h '"abi/scopecheck.h"'
    add scopecheck/target/live/process.h '"target/memory.h"'
    add scopecheck/target/snapshot.h '"target/live/process.h"' '"target/generated.inc"'
    add scopecheck/cli/options.h '"target/snapshot.h"' '<memory.h>'
    add scopecheck/cli/main.c '"options.h"'
    lint
}

lint() { "$top_srcdir/build-aux/lint-layout" "$@"; }

# expect_fault TEXT [OBJECT]...: it is the only one.
expect_fault() {
    local status=0
    lint "${@:2}" >faults || status=$?
    cat faults
    [ "$status" -eq 1 ]
    [ "$(wc -l <faults)" -eq 1 ]
    grep -qF "$1" faults
}

# forbid FILE SPELLING HEADER
forbid() {
    make_tree
    add "$1" "$2"
    expect_fault "$1:$(wc -l <"$1"): may not include $3"
}

includes_point_one_way() {
    forbid scopecheck/target/memory.h '"cli/options.h"' scopecheck/cli/options.h
    forbid scopecheck/target/memory.h '<cli/options.h>' scopecheck/cli/options.h
    forbid scopecheck/target/live/process.h '"../../cli/options.h"' scopecheck/cli/options.h
    forbid scopecheck/target/memory.h '"cli/generated.inc"' scopecheck/cli/generated.inc
}

parts_of_a_folder_are_in_order() {
    forbid scopecheck/target/live/process.h '"target/snapshot.h"' scopecheck/target/snapshot.h
    forbid scopecheck/target/memory.c '"snapshot.h"' scopecheck/target/snapshot.h
}

parts_on_different_lines_are_apart() {
    forbid scopecheck/cli/main.c '"shim/wrap.h"' scopecheck/shim/wrap.h
    forbid scopecheck/shim/wrap.h '"target/memory.h"' scopecheck/target/memory.h
}

libscope_stands_alone() {
    for spelling in '"../../scopecheck/abi/scopecheck.h"' '"abi/scopecheck.h"' '<scopecheck.h>'; do
        forbid libscope/core/task.h "$spelling" scopecheck/abi/scopecheck.h
    done
    forbid scopecheck/cli/main.c '"core/task.h"' libscope/core/task.h
}

unknown_header_is_a_fault() {
    make_tree
    add scopecheck/cli/main.c '"nowhere.h"'
    expect_fault 'cannot tell which folder holds nowhere.h'
}

table_matches_the_tree() {
    make_tree
    add scopecheck/target/core/core.h
    expect_fault 'scopecheck/target/core: is not in build-aux/layout'
    make_tree
    echo 'libscope: core sync' >>build-aux/layout
    expect_fault 'libscope/sync does not exist'
}

folders_are_small() {
    make_tree
    touch libscope/core/{1..25}.c
    lint
    touch libscope/core/26.c
    expect_fault 'libscope/core: has 27 sources'
}

# compile CALL
compile() {
    printf '#include <%s.h>\n' dirent fcntl stdio >call.c
    echo "long f(char *path, int flags) { return (long)$1; }" >>call.c
    ${CC:-cc} -O2 -D_FILE_OFFSET_BITS=64 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -c call.c
}

objects_open_no_file() {
    make_tree
    compile 'puts(path)'
    lint call.o
    for call in 'fopen(path, "r")' 'open(path, flags)' 'opendir(path)'; do
        compile "$call"
        expect_fault 'but must open no file' call.o
    done
    if lint missing.o; then false; fi
}

check 'includes point one way, however they are spelt' includes_point_one_way
check "a folder's parts are in order" parts_of_a_folder_are_in_order
check 'parts that share no line do not include each other' parts_on_different_lines_are_apart
check 'libscope includes nothing of scopecheck, and shows it only include/' libscope_stands_alone
check 'a header that cannot be placed is a fault' unknown_header_is_a_fault
check 'the table names every folder, and no other' table_matches_the_tree
check 'a folder has few sources' folders_are_small
check 'objects open no file' objects_open_no_file
finish
