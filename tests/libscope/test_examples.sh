#!/bin/bash
# Runs each example and compares what it prints. Prints TAP.
set -u
examples=${top_builddir:?}/examples
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
count=0

# expect NAME EXPECTED COMMAND...
expect() {
    local name=$1 expected=$2 actual
    shift 2
    count=$((count + 1))
    actual=$("$@" 2>&1; echo "status $?")
    # shellcheck disable=SC2053 # the expectation is a pattern
    if [[ ${actual//$'\n'/; } == $expected ]]; then
        echo "ok $count - $name"
    else
        echo "not ok $count - $name"
        echo "# got: ${actual//$'\n'/; }"
    fi
}

# say PORT TEXT: prints the reply, if there is one.
say() {
    local reply
    exec 3<>"/dev/tcp/127.0.0.1/$1"
    echo "$2" >&3
    read -r reply <&3 2>/dev/null && echo "$reply"
    exec 3>&-
}

talk_to_echo_server() {
    local line server
    mkfifo "$work/output"
    "$examples/echo_server" >"$work/output" &
    server=$!
    exec 4<"$work/output"
    read -r line <&4
    say "${line##* }" hello
    # More failures than there are workers, so only a restarted one can answer afterwards.
    for _ in 1 2 3 4 5; do
        say "${line##* }" '!'
    done
    say "${line##* }" again
    exec 3<>"/dev/tcp/127.0.0.1/${line##* }" # an idle client must not delay the shutdown
    kill -INT "$server"
    uniq -c <&4 | tr -s ' '
    wait "$server"
}

for directory in "$work"/tree/{a,b,c}/{1..10}; do
    mkdir -p "$directory"
    echo four >"$directory/file"
done

denied='request from guest: Permission denied; status 0'
expect handler_leaky "$denied" "$examples/handler_leaky"
expect handler_scoped "$denied" "$examples/handler_scoped"
expect hedged_request 'answered by remote; status 0' "$examples/hedged_request"
expect dependency_graph 'total: 5539 cents; status 0' "$examples/dependency_graph"
expect directory_walk '30 files, 150 bytes; status 0' "$examples/directory_walk" "$work/tree"
expect 'directory_walk names what it cannot open' \
    "cannot open $work/none: No such file or directory (walk at *directory_walk.c:*; status 1" \
    "$examples/directory_walk" "$work/none"
expect echo_server \
    'hello; again;  5 a worker failed: scope: panic recovered: a client*;  1 stopped; status 0' \
    talk_to_echo_server
echo "1..$count"
