#!/bin/bash
# Sourced by tests that are scripts: a scratch folder in $work, and checks that print TAP.
unset MAKEFLAGS MAKELEVEL LD_LIBRARY_PATH SCOPECHECK_OPTIONS
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export XDG_CACHE_HOME=$work/cache
count=0
failures=0
readonly SKIPPED=77

# check NAME FUNCTION: it passes if each of the function's commands does.
check() {
    count=$((count + 1))
    (set -ex && "$2") >"$work/log" 2>&1
    case $? in
    0) echo "ok $count - $1" ;;
    "$SKIPPED") echo "ok $count - $1 # SKIP" ;;
    *)
        echo "not ok $count - $1"
        sed 's/^/# /' "$work/log"
        failures=$((failures + 1))
        ;;
    esac
}

needs() { "$@" >/dev/null || exit "$SKIPPED"; }

finish() {
    echo "1..$count"
    [ "$failures" -eq 0 ]
}
