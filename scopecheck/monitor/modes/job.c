#include "monitor/modes/job.h"

#include "base/signal_set.h"
#include "target/proc/proc_process.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool feeds_pipeline, began_as_leader;

/* Some shells make their pipelines of sockets. */
static bool is_pipe(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
}

void job_init(void)
{
    feeds_pipeline = is_pipe(STDOUT_FILENO) || is_pipe(STDERR_FILENO);
    began_as_leader = getpgrp() == getpid();
}

bool job_feeds_pipeline(void)
{
    return feeds_pipeline;
}

/* Not kept open: whoever reads the terminal's other side would wait for us to close it. */
static int open_terminal(void)
{
    return open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* -1 without a terminal. */
static pid_t foreground_group(void)
{
    int terminal = open_terminal();
    if (terminal < 0)
        return -1;
    pid_t group = tcgetpgrp(terminal);
    close(terminal);
    return group;
}

static bool move_terminal(pid_t from, pid_t to)
{
    int terminal = open_terminal();
    if (terminal < 0)
        return false;
    bool moved = tcgetpgrp(terminal) == from && tcsetpgrp(terminal, to) == 0;
    close(terminal);
    return moved;
}

bool job_is_split(pid_t child)
{
    return getpgrp() == getpid() && getpgid(child) == child;
}

static bool would_share_terminal(pid_t child)
{
    return began_as_leader && job_is_split(child) && getsid(child) == getsid(0);
}

bool job_shares_terminal(pid_t child)
{
    return would_share_terminal(child) && foreground_group() >= 0;
}

void job_lend_terminal(pid_t child)
{
    /* The rest of a pipeline is in our group, and may be a pager. */
    if (!feeds_pipeline && would_share_terminal(child))
        move_terminal(getpgrp(), child);
}

void job_take_terminal_back(pid_t child)
{
    if (feeds_pipeline && began_as_leader)
        job_pass_terminal(child, getpgrp());
}

bool job_signal_wants_terminal(int signal)
{
    return signal == SIGTTIN || signal == SIGTTOU;
}

bool job_is_in_foreground(pid_t child)
{
    pid_t holder = would_share_terminal(child) ? foreground_group() : -1;
    return holder == child || holder == getpgrp();
}

bool job_pass_terminal(pid_t child, pid_t group)
{
    /* Ours may be group 1, which kill takes to mean every process. */
    bool is_ours = group != child;
    return move_terminal(is_ours ? child : getpgrp(), group) &&
           kill(is_ours ? 0 : -child, SIGCONT) == 0;
}

/* Returns whether we, rather than the child, were continued. */
static bool stop_with_child(int signal, struct witness *witness)
{
    if (!witness_wake_with_program(witness, true))
        return false;
    raise_by_default(signal);
    witness_wake_with_program(witness, false);

    sigset_t continued = signal_set((const int[]){SIGCONT, 0});
    siginfo_t cause;
    if (sigtimedwait(&continued, &cause, &(struct timespec){0}) < 0)
        return false;
    witness_forget(witness, SIGCONT);
    return !witness_is_companion(witness, cause.si_pid);
}

void job_mirror_stop(pid_t child, int signal, struct witness *witness)
{
    bool leads_session = getsid(0) == getpid();
    /* In our place it would be in an orphaned group, which the kernel does not stop for this. */
    if (leads_session && signal == SIGTSTP) {
        job_continue(child);
        return;
    }
    pid_t holder = foreground_group();
    bool is_job = holder >= 0 && began_as_leader && !leads_session;
    /* Outside job control nobody waits to hear of a SIGSTOP, and the rest of the tree needs us. */
    if ((is_job || signal != SIGSTOP) && stop_with_child(signal, witness)) {
        /* The child may have moved to a process group that the shell does not know. */
        if (holder == getpgid(child))
            move_terminal(getpgrp(), holder);
        job_continue(child);
    }
}

bool job_continue(pid_t child)
{
    job_lend_terminal(child);
    return proc_process_is_stopped(child) &&
           kill(getpgid(child) == child ? -child : child, SIGCONT) == 0;
}
