#!/bin/bash
# What a compiler and a linker see of libscope. Prints TAP.
set -u
libs=${top_builddir:?}/libscope/.libs
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
count=0

check() {
    local name=$1
    shift
    count=$((count + 1))
    if "$@" >"$work/log" 2>&1; then
        echo "ok $count - $name"
    else
        echo "not ok $count - $name"
        sed 's/^/# /' "$work/log"
    fi
}

# build LANGUAGE [FLAG]...
build() {
    local compiler=${CC:?} standard=c11
    if [ "$1" = c++ ]; then
        compiler=${CXX:?} standard=c++20
    fi
    $compiler -std=$standard -Wall -Wextra -Wshadow -pthread -I"${top_srcdir:?}/libscope" "${@:2}" \
        -x "$1" "$top_srcdir/tests/libscope/every_macro.c" -x none "$libs/libscope.a" -o "$work/program"
}

runs() {
    build "$1" -Werror && "$work/program"
}

is_rejected() {
    ! build "$1" -D"$2=short" -w
}

# only PATTERN COMMAND...: the command prints something, and every line matches.
only() {
    "${@:2}" >"$work/lines" && [ -s "$work/lines" ] && ! grep -Ev "$1" "$work/lines"
}

symbols() {
    nm --extern-only --defined-only "$@" | awk 'NF == 3 { print $3 }'
}

needed() {
    objdump -p "$1" | awk '$1 == "NEEDED" { print $2 }'
}

exports_match_header() {
    diff <(symbols -D "$libs/libscope.so" | sed -n 's/@@.*//p' | sort) \
        <(symbols "$libs/libscope.a" | grep '^scope_[a-z]' | sort)
}

for language in c c++; do
    check "$language: every macro works, linked statically" runs $language
    for type in RESULT AWAITED SENT RECEIVED; do
        check "$language: a wrong $type type is a compile error" is_rejected $language $type
    done
done
check 'exports are versioned' only '^(scope_[a-z_]+@@)?LIBSCOPE_1$' symbols -D "$libs/libscope.so"
check 'every public function is exported' exports_match_header
check 'the static library keeps to its prefix' only '^(scope_|DW\.ref\.)' symbols "$libs/libscope.a"
check 'libunwind is not linked' only '^(libc|libgcc_s|ld-linux.*)\.so' needed "$libs/libscope.so"
echo "1..$count"
