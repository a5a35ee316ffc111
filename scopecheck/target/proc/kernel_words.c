#include "target/proc/kernel_words.h"

#include "base/each.h"
#include "target/proc/fds.h"
#include "target/proc/proc_process.h"
#include "target/proc/procfs.h"
#include "target/proc/socket_queues.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { LOWEST_POINTER = 4096 };

enum { MQUEUE_MAGIC = 0x19800202, MAX_SCRATCH_FILE = 16 << 20 };

struct search {
    pid_t pid;
    bool moving;
    GArray *words;
    struct texts *texts;
    struct socket_queues *queues;
};

static const char *holder_name(const struct search *search, const char *what, int fd)
{
    return texts_printf(search->texts, "%s (fd %d)", what, fd);
}

/* A stream has no alignment, so a pointer may start at any byte. */
static void add_bytes(GArray *words, const char *bytes, size_t size, const char *holder)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at++) {
        struct kernel_word word = {.holder = holder};
        memcpy(&word.value, bytes + at, sizeof word.value);
        if (word.value >= LOWEST_POINTER && word.value >> CPU_ADDRESS_BITS == 0)
            g_array_append_val(words, word);
    }
}

static bool add_fdinfo(const struct search *search, int fd, const char *key, const char *what)
{
    g_autofree char *information = procfs_read(search->pid, "fdinfo/%d", fd);
    const char *holder = holder_name(search, what, fd);
    for (char *at = information; at && (at = strstr(at, key));) {
        struct kernel_word word = {strtoull(at + strlen(key), &at, 16), holder};
        g_array_append_val(search->words, word);
    }
    return information;
}

/* tee copies out of a pipe without taking anything. */
static ssize_t peek_pipe(int fd, char *bytes, int size)
{
    int copy[2];
    if (pipe2(copy, O_CLOEXEC | O_NONBLOCK) != 0)
        return -1;
    fcntl(copy[1], F_SETPIPE_SZ, fcntl(fd, F_GETPIPE_SZ));
    ssize_t count = tee(fd, copy[1], size, SPLICE_F_NONBLOCK);
    if (count > 0)
        count = read(copy[0], bytes, count);
    close(copy[0]);
    close(copy[1]);
    return count;
}

static int socket_option(int fd, int name)
{
    int value = -1;
    socklen_t size = sizeof value;
    getsockopt(fd, SOL_SOCKET, name, &value, &size);
    return value;
}

/* Only the first of several packets can be seen, and a peek offset would move. */
static ssize_t peek_socket(int fd, char *bytes, int size)
{
    if (socket_option(fd, SO_TYPE) != SOCK_STREAM || socket_option(fd, SO_PEEK_OFF) >= 0)
        return -1;
    return recv(fd, bytes, size, MSG_PEEK | MSG_DONTWAIT);
}

static bool has_input(int fd)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) != 0;
}

/* Closes `copy`. */
static bool add_unread(const struct search *search, int copy, ssize_t (*peek)(int, char *, int),
                       int fd)
{
    int size = 0;
    bool seen = true;
    if (socket_option(copy, SO_DOMAIN) == AF_NETLINK) {
        /* What it receives is the kernel's own. */
    } else if (ioctl(copy, SIOCOUTQNSD, &size) == 0 && size > 0) {
        seen = false; /* its peer may be the process itself */
    } else if (socket_option(copy, SO_TYPE) == SOCK_DGRAM || ioctl(copy, FIONREAD, &size) != 0) {
        /* Datagrams hide behind the first, and a listener's connections hide what they carry. */
        seen = !has_input(copy);
    } else if (size > 0) {
        g_autofree char *bytes = g_malloc(size);
        seen = peek(copy, bytes, size) == size;
        if (seen)
            add_bytes(search->words, bytes, size, holder_name(search, "unread data", fd));
    }
    close(copy);
    return seen;
}

/* A terminal's input cannot be peeked at. Only a process that has the master can have written to
 * the slave, so where neither can be looked at it is the master that counts. */
static bool terminal_is_drained(pid_t pid, int fd, bool master)
{
    int copy = fds_borrow(pid, fd), size = 0;
    if (copy < 0)
        return !master;
    bool known = ioctl(copy, FIONREAD, &size) == 0 || errno == EIO; /* after a hang-up */
    close(copy);
    return known && size < (int)sizeof(uint64_t);
}

/* Opening a file breaks a write lease, by a signal that is fatal unless it is caught. */
static bool may_have_write_lease(pid_t pid, int fd)
{
    g_autofree char *information = procfs_read(pid, "fdinfo/%d", fd);
    return !information || g_pattern_match_simple("* LEASE * WRITE *", information);
}

/* A file without a name, as from tmpfile or memfd_create, is memory by another route. */
static bool add_scratch_file(const struct search *search, const char *path, off_t size, int fd)
{
    if (size > MAX_SCRATCH_FILE || may_have_write_lease(search->pid, fd))
        return false;
    int copy = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (copy < 0)
        return false;
    g_autofree char *bytes = g_malloc(size);
    bool whole = read(copy, bytes, size) == size;
    if (whole)
        add_bytes(search->words, bytes, size, holder_name(search, "a temporary file", fd));
    close(copy);
    return whole;
}

/* Returns false if the descriptor may hold pointers that we cannot see. */
static bool add_descriptor(const struct search *search, int fd)
{
    pid_t pid = search->pid;
    g_autofree char *path = fds_path(pid, fd);
    g_autofree char *link = fds_link(pid, fd);
    struct stat file, access;
    struct statfs filesystem;
    if (!link || stat(path, &file) != 0 || lstat(path, &access) != 0)
        return search->moving; /* it may have been closed since; a stop would tell */

    if (strcmp(link, "anon_inode:[eventpoll]") == 0)
        return add_fdinfo(search, fd, " data:", "epoll data");
    if (strcmp(link, "anon_inode:[eventfd]") == 0)
        return add_fdinfo(search, fd, "eventfd-count:", "an eventfd's counter");
    if (strcmp(link, "anon_inode:[io_uring]") == 0)
        return false;
    /* The rest needs a copy. While we held that, the program's own close would not free the port,
     * end the stream or remove the descriptor from epoll. */
    if (search->moving)
        return true;
    if (g_str_has_prefix(link, "/dev/pts/") || strcmp(link, "/dev/ptmx") == 0)
        return terminal_is_drained(pid, fd, g_str_has_suffix(link, "ptmx"));
    if (S_ISSOCK(file.st_mode)) {
        int copy = fds_borrow(pid, fd);
        return copy < 0 ? socket_is_drained(search->queues, path, file.st_ino)
                        : add_unread(search, copy, peek_socket, fd);
    }
    /* The link's mode is the descriptor's. What the process cannot read, it cannot get back. */
    if (S_ISFIFO(file.st_mode) && access.st_mode & S_IRUSR) {
        int copy = fds_borrow_or_open(pid, fd);
        return copy >= 0 && add_unread(search, copy, peek_pipe, fd);
    }
    if (!S_ISREG(file.st_mode))
        return true;
    if (statfs(path, &filesystem) != 0 || filesystem.f_type == MQUEUE_MAGIC)
        return false;
    bool scratch = !file.st_nlink && file.st_size && access.st_mode & S_IRUSR;
    return !scratch || add_scratch_file(search, path, file.st_size, fd);
}

const char *kernel_words_find(pid_t pid, bool moving, const struct memory *memory,
                              GHashTable *shim_fds, GArray *words)
{
    FOR_EACH_ELEMENT (const struct mapping, mapping, memory_mappings(memory))
        if (g_str_has_prefix(mapping->path, "/[aio]") ||
            strcmp(mapping->path, "anon_inode:[io_uring]") == 0)
            return "the kernel may hold pointers for asynchronous I/O";

    if (proc_process_timers(pid, words) == UINT64_MAX)
        return "its timers cannot be listed, and one may hold a pointer";
    g_autoptr(GArray) descriptors = procfs_list(pid, "fd");
    if (!descriptors)
        return "its file descriptors cannot be listed";
    struct search search = {pid, moving, words, memory_texts(memory), socket_queues_new(pid)};
    const char *why = NULL;
    for (guint i = 0; !why && i < descriptors->len; i++) {
        int fd = g_array_index(descriptors, int, i);
        if (!g_hash_table_contains(shim_fds, GINT_TO_POINTER(fd)) && !add_descriptor(&search, fd))
            why = texts_printf(search.texts, "fd %d may hold pointers that cannot be read", fd);
    }
    socket_queues_free(search.queues);
    return why;
}
