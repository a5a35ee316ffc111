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
    $compiler -std=$standard -Wall -Wextra -Wshadow -pthread -I"${top_srcdir:?}/libscope/include" "${@:2}" \
        -x "$1" "$top_srcdir/tests/libscope/interface/${program:-every_macro.c}" -x none "$libs/libscope.a" \
        -o "$work/program"
}

runs() {
    build "$1" -Werror && "$work/program"
}

is_rejected() {
    ! build "$1" -D"$2=short" -w
}

misuse() {
    ${CXX:?} -std=c++20 -Werror -I"$top_srcdir/libscope/include" -c -o "$work/misuse.o" "$@" \
        "$top_srcdir/tests/libscope/interface/misuse.cc"
}

refuses_to_copy_a_string() {
    misuse && $CXX -pthread -o "$work/misuse" "$work/misuse.o" "$libs/libscope.a" && "$work/misuse"
}

# is_misuse MISTAKE MESSAGE
is_misuse() {
    misuse -D"$1" 2>&1 | grep "$2"
}

# One for each of a body, a task, a loop and a case of a select.
lost_codes_are_errors() {
    [ "$(misuse -DLOST_CODES 2>&1 | grep -Ec 'error: .*(would be lost|unused-result)')" = 4 ]
}

# runs_with_released_header SOURCE
runs_with_released_header() {
    $CC -I"$top_srcdir/tests/libscope/interface/released" "$top_srcdir/tests/libscope/interface/$1" -o "$work/old" \
        -L"$libs" -lscope &&
        needed "$work/old" | grep -Fx libscope.so.0 && LD_LIBRARY_PATH=$libs "$work/old"
}

runs_in_plugin() {
    $CC -shared -fPIC -Dmain=plugin_main -I"$top_srcdir/libscope/include" -Wl,-z,text -o "$work/plugin.so" \
        "$top_srcdir/tests/libscope/interface/every_macro.c" "$libs/libscope.a" -pthread &&
        echo 'int plugin_main(void); int main(void) { return plugin_main(); }' |
        $CC -x c - -x none "$work/plugin.so" -o "$work/host" && "$work/host"
}

# undoes EXPRESSION
undoes() {
    $CC -D_GNU_SOURCE -DCHANGE="$1" -w -pthread -I"$top_srcdir/libscope/include" -o "$work/rare" \
        "$top_srcdir/tests/libscope/interface/rare_change.c" -L"$libs" -lscope -ldl &&
        LD_LIBRARY_PATH=$libs "$work/rare"
}

# cancels_opener FLAG...
cancels_opener() {
    $CC -pthread -I"$top_srcdir/libscope/include" -o "$work/opener" "$@" \
        "$top_srcdir/tests/libscope/interface/cancelled_opener.c" -L"$libs" -lscope -ldl &&
        LD_LIBRARY_PATH=$libs "$work/opener"
}

forgets_the_borrowed_signal() {
    program=borrowed_signal.c build c -D_GNU_SOURCE -Wl,--wrap=accept4,--wrap=sigaction && "$work/program"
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
    program=newer_macros.c check "$language: so do the newer ones" runs $language
    for type in RESULT AWAITED SENT RECEIVED; do
        check "$language: a wrong $type type is a compile error" is_rejected $language $type
    done
done
check 'c++: types that can be copied as bytes compile' misuse
check 'c++: .copy of a std::string panics' refuses_to_copy_a_string
for place in CHANNEL FUTURE COPY; do
    check "c++: std::string in a ${place,,} is a compile error" is_misuse IN_$place 'as bytes'
done
check "ignoring scope_run's result draws a warning" is_misuse IGNORED unused-result
check 'c++: a lambda cannot return an error code to nobody' lost_codes_are_errors
check 'c++: no class can derive from scoped::error, and lose its type' is_misuse DERIVED_ERROR final
for source in every_macro.c released/every_option.c; do
    check "$source, built for 0.1.0, runs" runs_with_released_header $source
done
check 'the static library works in a plugin' runs_in_plugin
for change in 'uselocale(utf8)' 'nice(1)' 'setpriority(PRIO_PROCESS, 0, first_nice + 1)' \
    {'sched_setaffinity(0','pthread_setaffinity_np(pthread_self()','syscall(SYS_sched_setaffinity, 0'}', sizeof one_cpu, &one_cpu)' \
    '((int (*)(int))dlsym(RTLD_DEFAULT, "nice"))(1)'; do
    check "a rare $change reaches no later task" undoes "$change"
done
check 'pthread_cancel waits for a scope' cancels_opener
check 'so it does if it is looked up late' cancels_opener -D_GNU_SOURCE -DLOOKED_UP
check 'a borrowed signal leaves no stack words in static memory' forgets_the_borrowed_signal
check 'exports are versioned' only '^(scope_[a-z][a-z_]*@@)?LIBSCOPE_[12]$' symbols -D "$libs/libscope.so"
check 'every public function is exported' exports_match_header
check 'the static library keeps to its prefix' only '^(scope_|DW\.ref\.)' symbols "$libs/libscope.a"
check 'libunwind is not linked' only '^(libc|libgcc_s|ld-linux.*)\.so' needed "$libs/libscope.so"
echo "1..$count"
