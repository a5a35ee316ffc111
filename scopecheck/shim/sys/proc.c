#include "shim/sys/proc.h"

#include "base/digits.h"
#include "shim/sys/clocks.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define TASKS "/proc/self/task/"

/* Fields of a stat file, counted from the one after the name; and two of the kernel's flags. */
enum { STAT_PARENT = 1, STAT_FLAGS = 6, STAT_BLOCKED = 29, STAT_IGNORED = 30 };
enum { STAT_SIZE = 192, LONG_STAT_SIZE = 640 };
enum { PF_EXITING = 0x4, PF_IO_WORKER = 0x10 };

size_t proc_count_threads(void)
{
    enum { OTHER_LINKS = 2 }; /* "." and ".." */
    struct stat tasks;
    bool known = kernel(SYS_newfstatat, AT_FDCWD, TASKS, &tasks, 0) == 0;
    return known && tasks.st_nlink > OTHER_LINKS ? tasks.st_nlink - OTHER_LINKS : 0;
}

static long open_file(const char *folder, pid_t id, const char *file)
{
    char path[64];
    stpcpy(stpcpy(write_digits(stpcpy(path, folder), id), "/"), file);
    return kernel(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

long proc_open_thread(pid_t tid, const char *file)
{
    return open_file(TASKS, tid, file);
}

/* Closes `fd`, which is a process's folder of tasks. */
static int find_thread(long fd, bool (*accepts)(pid_t tid, void *data), void *data)
{
    long size = 0;
    if (fd < 0)
        return -1;
    pid_t caller = own_tid();
    bool found = false, lists_caller = false;
    _Alignas(struct dirent64) char entries[1024];
    while (!found && (size = kernel(SYS_getdents64, fd, entries, sizeof entries)) > 0)
        for (long at = 0; !found && at < size;
             at += ((struct dirent64 *)(entries + at))->d_reclen) {
            const char *name = ((struct dirent64 *)(entries + at))->d_name;
            pid_t tid = (pid_t)read_digits(&name, 10);
            lists_caller |= tid == caller;
            found = tid && tid != caller && accepts(tid, data);
        }
    kernel(SYS_close, fd);
    /* The /proc of another PID namespace has other ids. */
    return found ? 1 : size == 0 && lists_caller ? 0 : -1;
}

int proc_find_thread(bool (*accepts)(pid_t tid, void *data), void *data)
{
    return find_thread(kernel(SYS_openat, AT_FDCWD, TASKS, O_RDONLY | O_CLOEXEC), accepts, data);
}

void proc_visit_threads(pid_t pid, bool (*is_last)(pid_t tid, void *data), void *data)
{
    find_thread(open_file("/proc/", pid, "task"), is_last, data);
}

static bool read_file(const char *folder, pid_t id, const char *file, char *text, size_t size)
{
    long fd = open_file(folder, id, file);
    if (fd < 0)
        return false;
    long length = kernel(SYS_read, fd, text, size - 1);
    text[length > 0 ? length : 0] = '\0';
    KEEP_ERRNO;
    kernel(SYS_close, fd);
    return length > 0;
}

bool proc_read_thread(pid_t tid, const char *file, char *text, size_t size)
{
    return read_file(TASKS, tid, file, text, size);
}

bool proc_read(pid_t id, const char *file, char *text, size_t size)
{
    return read_file("/proc/", id, file, text, size);
}

/* The kernel lists them oldest first, each with a space after it. */
pid_t proc_youngest_child(void)
{
    long fd = proc_open_thread(own_tid(), "children");
    if (fd < 0)
        return 0;
    pid_t last = 0, partial = 0;
    char text[256];
    for (long size; (size = kernel(SYS_read, fd, text, sizeof text)) > 0;)
        for (const char *at = text; at < text + size; at++) {
            last = *at == ' ' ? partial : last;
            partial = *at == ' ' ? 0 : partial * 10 + (*at - '0');
        }
    kernel(SYS_close, fd);
    return last;
}

static uint64_t stat_field(const char *stat, int field)
{
    const char *at = strrchr(stat, ')');
    for (int spaces = 0; at && *at && spaces <= field; at++)
        spaces += *at == ' ';
    return at ? read_digits(&at, 10) : 0;
}

bool proc_thread_runs_program(pid_t tid)
{
    char stat[STAT_SIZE];
    errno = 0;
    if (!proc_read_thread(tid, "stat", stat, sizeof stat))
        return errno != ENOENT && errno != ESRCH;
    return !(stat_field(stat, STAT_FLAGS) & (PF_EXITING | PF_IO_WORKER));
}

bool proc_thread_signals(pid_t tid, uint64_t *blocked, char *state)
{
    char stat[LONG_STAT_SIZE], file[32];
    stpcpy(write_digits(stpcpy(file, "task/"), tid), "/stat");
    const char *name_end = proc_read(tid, file, stat, sizeof stat) ? strrchr(stat, ')') : NULL;
    if (!name_end)
        return false;
    *state = name_end[2];
    *blocked = stat_field(stat, STAT_BLOCKED);
    return true;
}

uint64_t proc_ignored_signals(pid_t pid)
{
    char stat[LONG_STAT_SIZE];
    return proc_read(pid, "stat", stat, sizeof stat) ? stat_field(stat, STAT_IGNORED) : 0;
}

static bool runs_program(pid_t tid, void *unused)
{
    (void)unused;
    return proc_thread_runs_program(tid);
}

/* The C library knows nothing of a raw clone, but the process's CPU time includes it. */
static bool ever_had_other_threads(void)
{
    uint64_t process = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    uint64_t caller = clock_read(CLOCK_THREAD_CPUTIME_ID);
    return !__libc_single_threaded || (caller && process > caller);
}

/* The kernel is asked because timers, AIO and raw clones start threads that no wrapper sees. */
bool other_threads_exist(void)
{
    KEEP_ERRNO;
    if (proc_count_threads() == 1)
        return false;
    int found = proc_find_thread(runs_program, NULL);
    return found < 0 ? ever_had_other_threads() : found;
}

uintptr_t proc_shim_address(pid_t pid)
{
    static const char name[] = "/libscopecheck.so";
    long fd = open_file("/proc/", pid, "maps");
    if (fd < 0)
        return 0;
    size_t matched = 0, column = 0;
    char text[512], line[sizeof "0123456789abcdef"] = "";
    for (long size; name[matched] && (size = kernel(SYS_read, fd, text, sizeof text)) > 0;)
        for (long i = 0; name[matched] && i < size; i++) {
            matched = text[i] == name[matched] ? matched + 1 : text[i] == name[0];
            if (column < sizeof line - 1)
                line[column] = text[i];
            column = text[i] == '\n' ? 0 : column + 1;
        }
    kernel(SYS_close, fd);
    return name[matched] ? 0 : read_digits(&(const char *){line}, 16);
}

pid_t proc_parent(pid_t pid)
{
    char stat[STAT_SIZE];
    return proc_read(pid, "stat", stat, sizeof stat) ? (pid_t)stat_field(stat, STAT_PARENT) : 0;
}

pid_t proc_nearest_with_shim(pid_t pid)
{
    while (pid > 0 && !proc_shim_address(pid))
        pid = proc_parent(pid);
    return pid > 0 ? pid : 0;
}

pid_t proc_pid_behind(int pidfd)
{
    KEEP_ERRNO;
    char file[32], text[256];
    write_digits(stpcpy(file, "fdinfo/"), (uint32_t)pidfd);
    const char *at =
        proc_read(own_tid(), file, text, sizeof text) ? strstr(text, "\nPid:\t") : NULL;
    return at ? (pid_t)read_digits(&(const char *){at + strlen("\nPid:\t")}, 10) : 0;
}
