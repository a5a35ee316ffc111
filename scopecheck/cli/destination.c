#include "cli/destination.h"

#include "base/error.h"
#include "monitor/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MAX_LINKS = 40, FILE_MODE = 0666 };

static char *expand(const char *pattern, pid_t pid)
{
    GString *name = g_string_new(NULL);
    for (const char *c = pattern; *c; c++) {
        if (c[0] == '%' && c[1] == 'p')
            g_string_append_printf(name, "%d", pid);
        else
            g_string_append_c(name, *c);
        c += c[0] == '%' && (c[1] == 'p' || c[1] == '%');
    }
    return g_string_free(name, FALSE);
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* The descriptor that a link in /proc stands for, if it is one of ours. Opening the link instead
 * would fail for a socket, and would not share a file's position with the program. */
static int own_descriptor(const char *link)
{
    gint64 fd;
    struct stat named, held;
    bool ours = g_ascii_string_to_signed(basename(link), 10, 0, G_MAXINT, &fd, NULL) &&
                stat(link, &named) == 0 && fstat((int)fd, &held) == 0 && same_file(&named, &held);
    return ours ? (int)fd : -1;
}

/* Not realpath: the file need not exist yet, and /dev/stdout must not lead to a file's name. */
static void follow_links(struct destination *destination)
{
    for (int links = 0; links < MAX_LINKS; links++) {
        g_autofree char *target = g_file_read_link(destination->path, NULL);
        if (!target) {
            struct stat status;
            destination->stream = stat(destination->path, &status) == 0 && !S_ISREG(status.st_mode);
            return;
        }
        g_autofree char *directory = g_path_get_dirname(destination->path);
        struct statfs system;
        if (statfs(directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
            destination->fd = own_descriptor(destination->path);
            break;
        }
        g_free(destination->path);
        destination->path =
            *target == '/' ? g_strdup(target) : g_build_filename(directory, target, NULL);
    }
    destination->stream = true;
}

struct destination *destination_new(const char *pattern, pid_t pid)
{
    struct destination *destination = g_new(struct destination, 1);
    char *name = expand(pattern, pid);
    *destination = (struct destination){.name = name, .path = g_strdup(name), .fd = -1, .lock = -1};
    follow_links(destination);
    return destination;
}

void destination_free(struct destination *destination)
{
    if (!destination)
        return;
    if (destination->lock >= 0)
        close(destination->lock);
    g_free(destination->name);
    g_free(destination->path);
    g_free(destination);
}

bool destination_is(const struct destination *destination, const char *path)
{
    struct stat ours, theirs;
    if (destination->stream)
        return false;
    if (stat(destination->path, &ours) == 0 && stat(path, &theirs) == 0)
        return same_file(&ours, &theirs);
    g_autofree char *our_directory = g_path_get_dirname(destination->path);
    g_autofree char *their_directory = g_path_get_dirname(path);
    return strcmp(basename(destination->path), basename(path)) == 0 &&
           stat(our_directory, &ours) == 0 && stat(their_directory, &theirs) == 0 &&
           same_file(&ours, &theirs);
}

bool destination_is_writable(const struct destination *destination)
{
    if (destination->fd >= 0) {
        errno = EBADF;
        return (fcntl(destination->fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
    }
    if (g_file_test(destination->path, G_FILE_TEST_IS_DIR)) {
        errno = EISDIR;
        return false;
    }
    bool writable = access(destination->path, W_OK) == 0;
    if (destination->stream || (!writable && errno != ENOENT))
        return writable;

    /* access alone would tell root that it can create files in /proc. */
    g_autofree char *directory = g_path_get_dirname(destination->path);
    struct statfs system;
    if (access(directory, W_OK | X_OK) != 0 || statfs(directory, &system) != 0)
        return false;
    errno = EACCES;
    return system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC;
}

bool destination_fail(const char *name, const char *cause, GError **error)
{
    if (error && !*error)
        g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED, "cannot write %s: %s", name, cause);
    return false;
}

/* The file does not exist until the run ends, so the mark is a lock on a byte of its folder, which
 * leaves nothing behind. A folder takes only shared locks, but those of others can be seen. */
bool destination_reserve(const struct destination *destination, GArray *reservations)
{
    g_autofree char *directory = g_path_get_dirname(destination->path);
    int fd = destination->stream ? -1 : open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return true;
    g_array_append_val(reservations, fd);
    struct flock ours = {F_RDLCK, SEEK_SET, g_str_hash(basename(destination->path)), .l_len = 1};
    struct flock theirs = {F_WRLCK, SEEK_SET, ours.l_start, .l_len = 1};
    /* Not a record lock, which would go to the launcher's child along with its caller's. */
    return fcntl(fd, F_OFD_SETLK, &ours) != 0 || fcntl(fd, F_OFD_GETLK, &theirs) != 0 ||
           theirs.l_type == F_UNLCK;
}

bool destination_lock(struct destination *destination)
{
    while (!destination->stream) {
        struct stat locked, named;
        int fd = destination->lock = destination_open(destination);
        if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) != 0 || fstat(fd, &locked) != 0)
            return false;
        /* The run that we waited for has put a new file in this one's place. */
        if (stat(destination->path, &named) == 0 && same_file(&locked, &named))
            break;
        close(fd);
    }
    return true;
}

bool destination_clear(const struct destination *destination)
{
    return destination->stream || unlink(destination->path) == 0 || errno == ENOENT;
}

int destination_open(const struct destination *destination)
{
    if (destination->fd >= 0)
        return fcntl(destination->fd, F_DUPFD_CLOEXEC, 0);
    int flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | (destination->stream ? 0 : O_CREAT);
    return (int)TEMP_FAILURE_RETRY(open(destination->path, flags, FILE_MODE));
}

bool destination_replace(const struct destination *destination, const GString *text)
{
    g_autofree char *directory = g_path_get_dirname(destination->path);
    g_autofree char *draft = g_build_filename(directory, ".scopecheck-XXXXXX", NULL);
    int fd = destination->stream ? destination_open(destination)
                                 : g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, FILE_MODE);
    if (fd < 0)
        return false;

    struct stat replaced;
    if (!destination->stream && stat(destination->path, &replaced) == 0)
        fchmod(fd, replaced.st_mode & ACCESSPERMS);
    int failure = stream_write(fd, text) ? 0 : errno;
    if (close(fd) != 0 && !failure)
        failure = errno;
    if (!destination->stream && (failure || rename(draft, destination->path) != 0)) {
        failure = failure ?: errno;
        unlink(draft);
    }
    errno = failure;
    return !failure;
}
