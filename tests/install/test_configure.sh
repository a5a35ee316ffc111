#!/bin/bash
# Runs configure where pkg-config finds no library that can be used, and prints TAP.
# shellcheck disable=SC2317 # `check` calls the functions
set -u
: "${top_srcdir:?}"
# shellcheck source=tests/support/tap.sh
. "$top_srcdir/tests/support/tap.sh"

configure() {
    needs test ! -e "$top_srcdir/config.status" # Automake refuses a second build of such a tree
    cd "$work"
    status=0
    PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$work "$top_srcdir/configure" --quiet CFLAGS=-O0 "$@" \
        2>messages || status=$?
    cat messages
}

names_missing_packages() {
    needs test "${has_scopecheck?}"
    configure
    [ "$status" -ne 0 ]
    for package in libglib2.0-dev libdw-dev libunwind-dev libjansson-dev zlib1g-dev; do
        grep -q "missing packages.* $package" messages
    done
}

# As in a cross build, where pkg-config answers for the build machine.
offer_foreign_libunwind() {
    mkdir "$work/foreign"
    echo '#error this is for another CPU' >"$work/foreign/libunwind.h"
    printf '%s\n' 'Name: libunwind' 'Description:' 'Version: 1' "Cflags: -I$work/foreign" \
        >"$work/libunwind.pc"
}

builds_libscope_alone() {
    offer_foreign_libunwind
    configure CPPFLAGS=-U__linux__ --prefix="$work/a b" --libdir="$work/a b/lib64" --disable-static
    [ "$status" -eq 0 ]
    grep -q 'scopecheck needs x86-64 or AArch64 Linux.*building libscope alone' messages
    make install installcheck
    [ -e "a b/lib64/libscope.so" ]
    [ ! -e "a b/bin" ]
}

check "configure names every missing package" names_missing_packages
check "an unsupported platform gets libscope, with no other library" builds_libscope_alone
finish
