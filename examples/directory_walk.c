/* Counts the files and bytes under a directory, with at most eight directories open at once. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <scope.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static atomic_llong files, bytes;

static void close_directory(void *directory)
{
    closedir(directory);
}

static int walk(struct scope *s, void *arg)
{
    const char *path = arg;
    DIR *directory = opendir(path);
    if (!directory)
        return scope_fail(errno, "cannot open %s: %m", path);
    int code = scope_finally(close_directory, directory);

    for (struct dirent *entry; !code && (entry = readdir(directory));) {
        char child[PATH_MAX];
        struct stat status;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        if (snprintf(child, sizeof child, "%s/%s", path, entry->d_name) >= (int)sizeof child)
            return scope_fail(ENAMETOOLONG, "a path under %s is too long", path);
        if (lstat(child, &status))
            return scope_fail(errno, "cannot examine %s: %m", child);
        if (S_ISDIR(status.st_mode)) {
            code = scope_go_copy(s, walk, child, strlen(child) + 1);
        } else {
            files++;
            bytes += status.st_size;
        }
    }
    return code;
}

int main(int argc, char **argv)
{
    const char *top = argc > 1 ? argv[1] : ".";
    int code;
    /* Under a supervisor, one unreadable directory does not stop the others. */
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(.max_concurrency = 8, .policy = SCOPE_SUPERVISE)) {
        scope_go_copy(s, walk, top, strlen(top) + 1);
    }
    printf("%lld files, %lld bytes\n", files, bytes);
    if (code)
        scope_error_print(scope_last_error(), stderr);
    return code != 0;
}
