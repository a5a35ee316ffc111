#!/bin/bash
# Usage: test_tree.sh [DESTDIR]
# Uses an installed tree as its users do, and prints TAP. Without an argument, it installs the build
# in the current folder into a scratch folder, and moves it about.
# shellcheck disable=SC2317 # `check` calls the functions
set -u
: "${top_srcdir:?}" "${bindir:?}" "${libdir:?}" "${datadir:?}" "${pkgconfigdir:?}"
: "${has_scopecheck?}" "${install_cc:?}" "${install_cflags?}"
# shellcheck source=tests/support/tap.sh
. "$top_srcdir/tests/support/tap.sh"

# compile OUTPUT EXAMPLE FLAG...
compile() {
    # shellcheck disable=SC2086 # lists of words
    $install_cc $install_cflags -g -o "$work/$1" "$top_srcdir/examples/$2.c" "${@:3}"
}

# compile_with PACKAGE-AND-OPTIONS OUTPUT EXAMPLE FLAG...
compile_with() {
    local flags
    # shellcheck disable=SC2086,SC2162 # pkg-config escapes spaces with backslashes
    read -a flags < <(PKG_CONFIG_LIBDIR=$root$pkgconfigdir PKG_CONFIG_SYSROOT_DIR=$root \
        pkg-config --cflags --libs $1)
    compile "${@:2}" "${flags[@]}"
}

runs() { [ "$("$@")" = 'request from guest: Permission denied' ]; }

finds_the_leak() {
    local status=0
    "$@" 2>"$work/report" || status=$?
    cat "$work/report"
    [ "$status" -eq 23 ]
    grep -q 'handler_leaky\.c:[0-9]' "$work/report"
}

links_shared() {
    compile_with libscope shared handler_scoped
    readelf -d "$work/shared" | grep -F '[libscope.so.0]'
    runs env LD_LIBRARY_PATH="$root$libdir" "$work/shared"
}

links_static() {
    needs test -e "$root$libdir/libscope.a"
    needs test "${install_cflags/-fsanitize/}" = "$install_cflags"
    compile_with '--static libscope' static handler_scoped -static
    runs "$work/static"
}

# The functions, and the macros that stand for one.
every_function_has_a_page() {
    local name names
    names=$(sed -En -e '/^typedef/d' \
        -e 's/^([a-z][^(]*[ *]|#define )(scope_[a-z_]*[a-z])\(.*/\2/p' "$top_srcdir/libscope/include/scope.h")
    [[ $names == *scope_spawn* && $names == *scope_receive* ]]
    for name in $names; do
        grep -qw "$name" "$root${mandir:?}/man3/$name.3"
    done
}

builds_with_cmake() {
    needs command -v cmake
    rm -rf "$work/cmake"
    CC=$install_cc CFLAGS="$install_cflags -g" \
        cmake -S "$top_srcdir/tests/install" -B "$work/cmake" -DPACKAGES="$root$libdir/cmake"
    cmake --build "$work/cmake"
    runs "$work/cmake/shared"
    [ ! -e "$root$libdir/libscope.a" ] || runs "$work/cmake/static"
    [ "$has_scopecheck" ] || return 0
    finds_the_leak "$work/cmake/linked"
    cd "$work/cmake"
    ctest --no-tests=error --output-on-failure
}

command_finds_shim() {
    compile leaky handler_leaky -pthread
    finds_the_leak "$root$bindir/scopecheck" "$work/leaky"
}

command_finds_httpd() {
    "$root$bindir/scopecheck" --listen=0 true 2>&1 | grep 'serving http://127.0.0.1:'
    test -s "$root$datadir/scopecheck/alerts.yml"
}

symlink_finds_shim() {
    ln -sf "$root$bindir/scopecheck" "$work/alias"
    finds_the_leak env PATH="$work" alias leaky
}

shim_finds_command() {
    finds_the_leak env LD_LIBRARY_PATH="$root$libdir" LD_PRELOAD=libscopecheck.so "$work/leaky"
}

bash_completes() {
    needs test -e /usr/share/bash-completion/bash_completion
    cd "$work"
    "$root$bindir/scopecheck" --help >help
    [ "$("$top_srcdir/tests/scopecheck/cli/complete" --on-h \
        "$root$datadir/bash-completion/completions/scopecheck")" = --on-hang= ]
}

check_tree() {
    check "pkg-config links the shared libscope" links_shared
    check "pkg-config links the static libscope" links_static
    check "every function has a man page under its own name" every_function_has_a_page
    check "CMake finds the packages" builds_with_cmake
    [ "$has_scopecheck" ] || return 0
    check "the command finds the shim" command_finds_shim
    check "the command finds its HTTP server" command_finds_httpd
    check "a symlink to the command finds the shim" symlink_finds_shim
    check "the shim finds the command" shim_finds_command
    check "bash completes an option" bash_completes
}

# The packages have their own prefix and libdir, so only the end of each pattern is compared.
every_file_is_packaged() {
    local file pattern patterns
    mapfile -t patterns < <(sed -E 's,^usr/(lib/\*/|share/)?,,' "$top_srcdir"/build-aux/debian/*.install)
    while read -r file; do
        for pattern in "${patterns[@]}"; do
            [[ $file/ != */$pattern/* ]] || continue 2
        done
        echo "no Debian package has $file"
        return 1
    done < <(cd "$root" && find . ! -type d)
}

installs() { make install DESTDIR="$spaced"; }

uninstalls() {
    make uninstall DESTDIR="$spaced"
    [ -z "$(find "$spaced" ! -type d | tee /dev/stderr)" ]
}

if [ $# -gt 0 ]; then
    root=$1
    check_tree
else
    spaced="$work/a b"
    root=$work/moved
    check "make install takes a path with a space" installs
    mv "$spaced" "$root"
    check_tree
    check "every file is in a Debian package" every_file_is_packaged
    mv "$root" "$spaced"
    root=$spaced
    if [ "$has_scopecheck" ]; then
        check "the command finds the shim in a path with a space" command_finds_shim
        check "the shim finds the command in a path with a space" shim_finds_command
    fi
    check "make uninstall leaves no file" uninstalls
fi
finish
