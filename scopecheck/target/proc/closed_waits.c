#include "target/proc/closed_waits.h"

#include "target/proc/fds.h"
#include "target/proc/procfs.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { MAX_FDS = 1 << 20 };

static bool is_closed(pid_t tid, int fd, GHashTable *shim_fds)
{
    g_autofree char *link = fds_link(tid, fd);
    return link ? g_hash_table_contains(shim_fds, GINT_TO_POINTER(fd)) : errno == ENOENT;
}

/* The kernel's function that the thread sleeps in; "" if that is not known. */
static char *sleeping_function(pid_t tid)
{
    char *name = procfs_read(tid, "wchan");
    if (name && strcmp(name, "0") == 0)
        *name = '\0';
    return name ?: g_strdup("");
}

static bool reads_another_kind(pid_t tid, int fd, const char *link)
{
    g_autofree char *function = sleeping_function(tid);
    g_autofree char *path = fds_path(tid, fd);
    struct stat file, access;
    if (!*function || stat(path, &file) != 0 || lstat(path, &access) != 0)
        return false;
    bool in_pipe = strstr(function, "pipe_read") || strstr(function, "pipe_wait");
    /* The link's mode is the descriptor's. */
    if (!(access.st_mode & S_IRUSR) || in_pipe != S_ISFIFO(file.st_mode))
        return true;
    if (g_str_has_prefix(function, "unix_") || strstr(function, "skb_wait"))
        return !S_ISSOCK(file.st_mode);
    if (strcmp(function, "wait_woken") == 0) /* TCP, terminals and inotify */
        return S_ISREG(file.st_mode) && link[0] == '/';
    return (strcmp(function, "eventfd_read") == 0 && !strstr(link, "[eventfd]")) ||
           (strcmp(function, "timerfd_read") == 0 && !strstr(link, "[timerfd]"));
}

static bool is_reused(const struct thread *thread, int fd)
{
    g_autofree char *link = fds_link(thread->tid, fd);
    if (!link)
        return false;
    switch (thread->syscall) {
    case SYS_read:
    case SYS_readv:
        return reads_another_kind(thread->tid, fd, link);
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
        return !g_str_has_prefix(link, "socket:");
    case CPU_SYS_EPOLL_WAIT:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return !strstr(link, "[eventpoll]");
    default:
        return false;
    }
}

static bool polls_closed(const struct thread *thread, GHashTable *shim_fds)
{
    size_t count = MIN((uint32_t)thread->arguments[1], MAX_FDS);
    g_autofree struct pollfd *polled = g_new(struct pollfd, count);
    if (!procfs_peek(thread->tid, thread->arguments[0], polled, count * sizeof *polled))
        return false;
    for (size_t i = 0; i < count; i++)
        if (polled[i].fd >= 0 && is_closed(thread->tid, polled[i].fd, shim_fds))
            return true;
    return false;
}

static bool selects_closed(const struct thread *thread, GHashTable *shim_fds)
{
    int count = CLAMP((int)thread->arguments[0], 0, MAX_FDS);
    size_t size = (count + CHAR_BIT - 1) / CHAR_BIT;
    g_autofree uint8_t *bits = g_malloc(size);
    for (const uint64_t *set = &thread->arguments[1]; set <= &thread->arguments[3]; set++) {
        if (!*set || !procfs_peek(thread->tid, *set, bits, size))
            continue;
        for (int fd = 0; fd < count; fd++)
            if (bits[fd / CHAR_BIT] >> fd % CHAR_BIT & 1 && is_closed(thread->tid, fd, shim_fds))
                return true;
    }
    return false;
}

/* A poll that was stopped once goes on as restart_syscall, with its arguments still in place. */
static bool is_polling(const struct thread *thread)
{
    if (thread->syscall != SYS_restart_syscall)
        return thread->syscall == CPU_SYS_POLL || thread->syscall == SYS_ppoll;
    g_autofree char *function = sleeping_function(thread->tid);
    return strstr(function, "poll");
}

bool wait_is_on_closed_fd(const struct thread *thread, GHashTable *shim_fds)
{
    if (is_polling(thread))
        return polls_closed(thread, shim_fds);
    if (thread->syscall == CPU_SYS_SELECT || thread->syscall == SYS_pselect6)
        return selects_closed(thread, shim_fds);
    int fd = fds_awaited(thread);
    return fd >= 0 && (is_closed(thread->tid, fd, shim_fds) || is_reused(thread, fd));
}
