#include "target/kernel_words.h"

#include "target/descriptors.h"
#include "target/procfs.h"
#include "target/task.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MQUEUE_MAGIC = 0x19800202 };

static const char *holder_name(const char *what, int fd)
{
    g_autofree char *name = g_strdup_printf("%s (fd %d)", what, fd);
    return g_intern_string(name);
}

/* A stream has no alignment, so a pointer may start at any byte. */
static void add_bytes(GArray *words, const char *bytes, size_t size, const char *holder)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at++) {
        struct kernel_word word = {.holder = holder};
        memcpy(&word.value, bytes + at, sizeof word.value);
        if (word.value >= CPU_PAGE && word.value >> CPU_ADDRESS_BITS == 0)
            g_array_append_val(words, word);
    }
}

static bool add_fdinfo(GArray *words, pid_t pid, int fd, const char *key, const char *what)
{
    g_autofree char *information = procfs_read(pid, "fdinfo/%d", fd);
    const char *holder = holder_name(what, fd);
    for (char *at = information; at && (at = strstr(at, key));) {
        struct kernel_word word = {strtoull(at + strlen(key), &at, 16), holder};
        g_array_append_val(words, word);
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

/* Only the first of several datagrams can be seen, and a peek offset would move. */
static ssize_t peek_socket(int fd, char *bytes, int size)
{
    if (socket_option(fd, SO_TYPE) != SOCK_STREAM || socket_option(fd, SO_PEEK_OFF) >= 0)
        return -1;
    return recv(fd, bytes, size, MSG_PEEK | MSG_DONTWAIT);
}

static bool add_unread(GArray *words, int copy, ssize_t (*peek)(int, char *, int), int fd)
{
    if (copy < 0)
        return false;
    int size = 0;
    bool seen = true;
    if (socket_option(copy, SO_ACCEPTCONN) > 0) {
        /* What was sent down a connection cannot be seen until that is accepted. */
        seen = poll(&(struct pollfd){copy, POLLIN, 0}, 1, 0) == 0;
    } else if (ioctl(copy, FIONREAD, &size) == 0 && size > 0) {
        g_autofree char *bytes = g_malloc(size);
        seen = peek(copy, bytes, size) == size;
        if (seen)
            add_bytes(words, bytes, size, holder_name("unread data", fd));
    }
    close(copy);
    return seen;
}

/* A terminal's input cannot be peeked at. */
static bool terminal_is_drained(pid_t pid, int fd)
{
    int copy = descriptor_borrow(pid, fd), size = 0;
    if (copy >= 0) {
        ioctl(copy, FIONREAD, &size);
        close(copy);
    }
    return size < (int)sizeof(uint64_t);
}

/* Returns false if the descriptor may hold pointers that we cannot see. */
static bool add_descriptor(GArray *words, pid_t pid, int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", pid, fd);
    g_autofree char *link = descriptor_link(pid, fd);
    struct stat file, access;
    struct statfs filesystem;
    if (!link || stat(path, &file) != 0 || lstat(path, &access) != 0)
        return false;

    if (strcmp(link, "anon_inode:[eventpoll]") == 0)
        return add_fdinfo(words, pid, fd, " data:", "epoll data");
    if (strcmp(link, "anon_inode:[eventfd]") == 0)
        return add_fdinfo(words, pid, fd, "eventfd-count:", "an eventfd's counter");
    if (strcmp(link, "anon_inode:[io_uring]") == 0)
        return false;
    if (g_str_has_prefix(link, "/dev/pts/") || strcmp(link, "/dev/ptmx") == 0)
        return terminal_is_drained(pid, fd);
    if (S_ISSOCK(file.st_mode))
        return add_unread(words, descriptor_borrow(pid, fd), peek_socket, fd);
    /* The link's mode is the descriptor's. What the process cannot read, it cannot get back. */
    if (S_ISFIFO(file.st_mode) && access.st_mode & S_IRUSR) {
        int copy = descriptor_borrow(pid, fd);
        if (copy < 0) /* containers often forbid borrowing */
            copy = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        return add_unread(words, copy, peek_pipe, fd);
    }
    return !S_ISREG(file.st_mode) || statfs(path, &filesystem) != 0 ||
           filesystem.f_type != MQUEUE_MAGIC;
}

const char *kernel_words_find(pid_t pid, const struct memory *memory, GArray *words)
{
    const GArray *mappings = memory_mappings(memory);
    for (guint i = 0; i < mappings->len; i++) {
        const char *path = g_array_index(mappings, struct mapping, i).path;
        if (g_str_has_prefix(path, "/[aio]") || strcmp(path, "anon_inode:[io_uring]") == 0)
            return "the kernel may hold pointers for asynchronous I/O";
    }

    process_timers(pid, words);
    g_autoptr(GArray) descriptors = procfs_list(pid, "fd");
    if (!descriptors)
        return "its file descriptors cannot be listed";
    for (guint i = 0; i < descriptors->len; i++) {
        int fd = g_array_index(descriptors, int, i);
        if (!add_descriptor(words, pid, fd)) {
            g_autofree char *why =
                g_strdup_printf("fd %d may hold pointers that cannot be read", fd);
            return g_intern_string(why);
        }
    }
    return NULL;
}
