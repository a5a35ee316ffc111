#include "target/tree/file_locks.h"

#include "target/proc/procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

/* "1: POSIX  ADVISORY  WRITE 412 fe:01:9051 0 EOF". Leases are listed too. */
static bool parse_lock(const char *text, struct file_lock *lock)
{
    enum { FAMILY = 1, TYPE = 3, PID, FILE_ID, FIRST, LAST, COLUMNS };
    static const char *const families[] = {"FLOCK", "POSIX", "OFDLCK"};
    g_autofree char *line = g_strndup(text, strcspn(text, "\n"));
    char *columns[COLUMNS], *position;
    for (int i = 0; i < COLUMNS; i++)
        columns[i] = strtok_r(i ? NULL : line, " ", &position);
    const char *inode = columns[LAST] ? strrchr(columns[FILE_ID], ':') : NULL;
    for (size_t i = 0; inode && i < G_N_ELEMENTS(families); i++) {
        if (!g_str_equal(columns[FAMILY], families[i]))
            continue;
        bool to_end = g_str_equal(columns[LAST], "EOF");
        *lock = (struct file_lock){i,
                                   g_str_equal(columns[TYPE], "WRITE"),
                                   strtoll(columns[FIRST], NULL, 10),
                                   to_end ? INT64_MAX : strtoll(columns[LAST], NULL, 10),
                                   (pid_t)strtol(columns[PID], NULL, 10),
                                   strtoull(inode + 1, NULL, 10)};
        return true;
    }
    return false;
}

/* lockf counts from the file's position, which a thread or a fork may have moved since. Only the
 * kernel's list of waiters has the range. It does not tell threads or open files apart, so this
 * spans every request that could be the one. */
static bool find_queued_range(struct file_lock *wanted)
{
    g_autofree char *locks = NULL;
    if (!g_file_get_contents("/proc/locks", &locks, NULL, NULL))
        return false;
    wanted->first = INT64_MAX;
    wanted->last = -1;
    struct file_lock queued;
    for (const char *at = locks; (at = strstr(at, "->")); at++)
        if (parse_lock(at, &queued) && queued.family == wanted->family &&
            queued.inode == wanted->inode &&
            (queued.family == FILE_LOCK_OPEN_FILE || queued.pid == wanted->pid)) {
            wanted->first = MIN(wanted->first, queued.first);
            wanted->last = MAX(wanted->last, queued.last);
        }
    return wanted->first <= wanted->last;
}

static bool read_range(const struct thread *thread, struct file_lock *wanted)
{
    struct flock range;
    if (!procfs_peek(thread->tid, thread->arguments[2], &range, sizeof range))
        return false;
    wanted->exclusive = range.l_type == F_WRLCK;
    if (range.l_whence != SEEK_SET || range.l_len < 0)
        return find_queued_range(wanted);
    wanted->first = range.l_start;
    return !range.l_len || !__builtin_add_overflow(wanted->first, range.l_len - 1, &wanted->last);
}

bool file_lock_wanted(pid_t pid, const struct thread *thread, struct file_lock *wanted)
{
    g_autofree char *information = procfs_read(thread->tid, "fdinfo/%d", (int)thread->arguments[0]);
    if (!information)
        return false;
    int operation = (int)thread->arguments[1];
    *wanted = (struct file_lock){.last = INT64_MAX,
                                 .pid = pid,
                                 .inode = strtoull(procfs_field(information, "ino"), NULL, 10)};
    if (thread->syscall == SYS_flock) {
        wanted->family = FILE_LOCK_FLOCK;
        wanted->exclusive = operation & LOCK_EX;
        return true;
    }
    wanted->family = operation == F_SETLKW ? FILE_LOCK_POSIX : FILE_LOCK_OPEN_FILE;
    /* An open file's own locks are not in its way, and its copies cannot be told from others. */
    bool known =
        operation == F_SETLKW || (operation == F_OFD_SETLKW && !strstr(information, " OFDLCK "));
    return known && read_range(thread, wanted);
}

/* Two files can have one path: in different containers, or once they have been deleted. */
static bool conflict(const struct file_lock *wanted, const struct file_lock *held)
{
    bool own = wanted->family == FILE_LOCK_POSIX && held->family == FILE_LOCK_POSIX &&
               wanted->pid == held->pid;
    return !own && (!wanted->inode || wanted->inode == held->inode) &&
           (wanted->family == FILE_LOCK_FLOCK) == (held->family == FILE_LOCK_FLOCK) &&
           (wanted->exclusive || held->exclusive) && wanted->first <= held->last &&
           held->first <= wanted->last;
}

bool file_lock_is_blocked_by(const struct file_lock *wanted, struct holding *holding)
{
    struct file_lock held;
    for (const char *at = holding_information(holding); *(at = procfs_field(at, "lock"));) {
        if (!parse_lock(at, &held))
            continue;
        held.pid = holding->pid;
        if (conflict(wanted, &held))
            return true;
    }
    return false;
}
