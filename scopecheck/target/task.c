#include "target/task.h"

#include "target/procfs.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The file holds "running", or "-1 SP PC" outside a system call, or "NUMBER ARGUMENT... SP PC". */
enum task_state task_peek(pid_t pid, struct thread *thread)
{
    thread->syscall = NO_SYSCALL;
    thread->registers.known = 0;
    g_autofree char *line = procfs_read(pid, "task/%d/syscall", thread->tid);
    if (!line)
        return errno == EACCES || errno == EPERM ? TASK_HIDDEN : TASK_GONE;
    if (line[0] == 'r')
        return TASK_RUNNING;

    char *at;
    long number = strtol(line, &at, 10);
    for (int i = 0; number >= 0 && i < SYSCALL_ARGUMENTS; i++)
        thread->arguments[i] = strtoull(at, &at, 16);
    thread->registers.value[CPU_SP] = strtoull(at, &at, 16);
    thread->registers.value[CPU_PC] = strtoull(at, &at, 16);
    if (!thread->registers.value[CPU_PC]) /* a zombie, or one of the kernel's own workers */
        return TASK_GONE;
    thread->syscall = number >= 0 ? number : NO_SYSCALL;
    thread->registers.known = 1 << CPU_SP | 1 << CPU_PC;
    return TASK_BLOCKED;
}

/* The fields after the name, which may itself hold spaces and brackets. */
static GStrv stat_fields(pid_t pid, pid_t tid)
{
    g_autofree char *line = procfs_read(pid, "task/%d/stat", tid);
    const char *name_end = line ? strrchr(line, ')') : NULL;
    return name_end ? g_strsplit(name_end + 2, " ", 21) : NULL;
}

char task_letter(pid_t pid, pid_t tid)
{
    g_auto(GStrv) fields = stat_fields(pid, tid);
    if (!fields)
        return 'X';
    return fields[0][0];
}

unsigned task_flags(pid_t pid, pid_t tid)
{
    g_auto(GStrv) fields = stat_fields(pid, tid);
    return fields ? strtoul(fields[6], NULL, 10) : 0;
}

bool process_alive_since(pid_t pid, int64_t boot_time)
{
    g_auto(GStrv) fields = stat_fields(pid, pid);
    /* The first thread is a zombie once it has ended, even if others live on. */
    return fields && (fields[0][0] != 'Z' || strtol(fields[17], NULL, 10) > 1) &&
           strtoll(fields[19], NULL, 10) * (G_USEC_PER_SEC / sysconf(_SC_CLK_TCK)) <= boot_time;
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    if (clock_gettime(clock, &time) != 0)
        return -1;
    return time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

int64_t boot_time_now(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

int64_t task_cpu_time(pid_t pid, pid_t tid)
{
    g_autofree char *line = procfs_read(pid, "task/%d/schedstat", tid);
    return line ? strtoll(line, NULL, 10) / 1000 : 0;
}

int64_t process_cpu_time(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? read_clock(clock) : -1;
}

/* Each timer has a line "signal: NUMBER/VALUE". */
uint64_t process_timers(pid_t pid, GArray *words)
{
    g_autofree char *timers = procfs_read(pid, "timers");
    uint64_t signals = 0;
    for (char *at = timers; at && *(at = (char *)procfs_field(at, "signal"));) {
        long number = strtol(at, &at, 10);
        struct kernel_word word = {strtoull(at + 1, &at, 16), "a timer's value"};
        if (number > 0 && number < NSIG)
            signals |= SIGNAL_BIT(number);
        if (words)
            g_array_append_val(words, word);
    }
    return signals;
}
