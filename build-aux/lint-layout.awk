# Reads the table in build-aux/layout, then the paths of the sources, and prints each fault.

BEGIN { MOST_SOURCES = 26 }

function fault(text) {
    print text
    failed = 1
}

function folder_of(path) {
    sub(/\/[^\/]*$/, "", path)
    return path
}

function tidy(path) {
    while (sub(/[^\/]+\/\.\.\//, "", path) || sub(/^\.\//, "", path) || sub(/\/\.\//, "/", path))
        continue
    return path
}

# The position, on a line of the table, of the part that holds a file; 0 if none does.
function place(line, file,    i, found) {
    for (i = 1; i <= part_count[line]; i++) {
        if (index(file "/", part[line, i] "/") == 1 || index(file, part[line, i] ".") == 1)
            return i
        if (part[line, i] == folder_of(file) "/.")
            found = i
    }
    return found + 0
}

function may_include(file, header,    line, from, to) {
    for (line = 1; line <= lines; line++) {
        from = place(line, file)
        to = place(line, header)
        if (from && to && from != to)
            return to < from
    }
    return folder_of(file) == folder_of(header)
}

# The file that a name stands for, or "" if it is not ours.
function resolve(file, name, quoted,    top, path) {
    top = substr(file, 1, index(file, "/"))
    if (quoted && (path = tidy(folder_of(file) "/" name)) in is_source)
        return path
    if ((top name) in is_source)
        return top name
    # What is left is a generated file, or is on the include path: a public header or a CPU's.
    if (quoted && name ~ /\// && folder_of(top name) in is_folder)
        return top name
    path = (top SUBSEP name) in by_ending ? by_ending[top, name] : by_ending["", name]
    return quoted || path ~ /\/(abi|include)\/scope[^\/]*$/ ? path : ""
}

function check_includes(file,    text, number, name, quoted, header) {
    while ((getline text <file) > 0) {
        number++
        if (!sub(/^[ \t]*#[ \t]*include[ \t]*/, "", text) || !match(text, /^["<][^">]*/))
            continue
        quoted = text ~ /^"/
        name = substr(text, 2, RLENGTH - 1)
        header = resolve(file, name, quoted)
        if (header == "" && quoted)
            fault(file ":" number ": cannot tell which folder holds " name)
        else if (header != "" && !may_include(file, header))
            fault(file ":" number ": may not include " header "; see build-aux/layout")
    }
    close(file)
}

FILENAME == ARGV[1] {
    if (NF && $1 !~ /^#/) {
        part_count[++lines] = NF - 1
        for (i = 2; i <= NF; i++) {
            part[lines, i - 1] = tidy(substr($1, 1, length($1) - 1) "/" $i)
            is_named[part[lines, i - 1]] = 1
        }
    }
    next
}

{
    sources[++source_count] = $0
    is_source[$0] = 1
    if (!size[folder_of($0)]++)
        folders[++folder_count] = folder_of($0)

    module = substr($0, 1, length($0) - 2)
    exists[$0] = exists[module] = exists[folder_of($0) "/."] = 1
    if (!($0 in is_named || module in is_named || (folder_of($0) "/.") in is_named))
        needs_name[folder_of($0)] = 1
    for (path = $0; path ~ /\//; exists[path] = is_folder[path] = 1)
        path = folder_of(path)

    # A bare name means a public header or a CPU's, rather than another of the same name.
    for (ending = $0; sub(/^[^\/]*\//, "", ending);)
        if (ending ~ /\// || $0 ~ /\/(abi|arch|include)\//)
            by_ending[path "/", ending] = by_ending["", ending] = $0
}

END {
    for (i = 1; i <= folder_count; i++) {
        folder = folders[i]
        if (folder in needs_name && !(folder in is_named))
            fault(folder ": is not in build-aux/layout")
        if (size[folder] > MOST_SOURCES)
            fault(folder ": has " size[folder] " sources, and may have " MOST_SOURCES)
    }
    for (name in is_named)
        if (!(name in exists))
            fault("build-aux/layout: " name " does not exist")
    for (i = 1; i <= source_count; i++)
        check_includes(sources[i])
    exit failed
}
