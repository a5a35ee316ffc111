#include "monitor/modes/relay.h"

#include "monitor/modes/inbox.h"
#include "monitor/modes/job.h"
#include "target/proc/proc_thread.h"
#include "target/proc/procfs.h"
#include "target/snapshot.h"

#include <sys/syscall.h>
#include <unistd.h>

/* How often a child is continued so that it can die; see revive_if_dying. */
enum { REVIVALS = 20 };

/* Whether it is one by which terminals and runners end a run. */
static bool interrupts_run(int signal)
{
    return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
}

/* Whether such a signal would kill the child, were that not already ending. */
static bool has_escaped(pid_t child, int signal)
{
    if (!interrupts_run(signal) || !(proc_thread_flags(child, child) & PROC_THREAD_EXITING))
        return false;
    g_autofree char *status = procfs_read(child, "status");
    uint64_t caught, ignored, blocked;
    return status && procfs_signals(status, "SigCgt", &caught) &&
           procfs_signals(status, "SigIgn", &ignored) &&
           procfs_signals(status, "SigBlk", &blocked) &&
           !((caught | ignored | blocked) & SIGNAL_BIT(signal));
}

/* Whether the child seems to have taken such a signal in the shim's handler. The kernel resets that
 * as it starts it, and it then ignores both the signal and SIGTTIN. */
static bool seems_to_die_of(pid_t child, int signal)
{
    g_autofree char *status = procfs_read(child, "status");
    uint64_t caught, ignored, bit = SIGNAL_BIT(signal);
    return status && procfs_signals(status, "SigCgt", &caught) &&
           procfs_signals(status, "SigIgn", &ignored) && !(caught & bit) &&
           (!(ignored & bit) || ignored & SIGNAL_BIT(SIGTTIN));
}

/* The kernel's own signals to us are about us, but for these two. A terminal tells a session's
 * leader alone that it has hung up, and an alarm that was set before our exec is the program's. */
static bool is_about_us(const struct signalfd_siginfo *received)
{
    return received->ssi_code > 0 && received->ssi_signo != SIGHUP &&
           received->ssi_signo != SIGALRM;
}

/* Returns whether the signal only said that one of the job's two groups wants the terminal. */
static bool settle_terminal(struct relay *relay, const struct signalfd_siginfo *received)
{
    pid_t root = relay->session->root;
    int number = (int)received->ssi_signo;
    bool from_deputy = witness_is_companion(relay->witness, (pid_t)received->ssi_pid);
    if (!job_signal_wants_terminal(number) || (!from_deputy && received->ssi_code != SI_KERNEL))
        return false;
    bool in_foreground = job_is_in_foreground(root);
    if (in_foreground)
        job_pass_terminal(root, from_deputy ? root : getpgrp());
    else if (from_deputy)
        kill(0, number);
    return in_foreground || from_deputy;
}

/* Each signal must arrive once, and where it would have without us in between. */
static void forward_signal(struct relay *relay, const struct signalfd_siginfo *received)
{
    struct session *session = relay->session;
    int number = (int)received->ssi_signo;
    pid_t sender = (pid_t)received->ssi_pid;
    bool for_group = witness_saw(relay->witness, received);
    if (sender == getpid() || settle_terminal(relay, received))
        return;
    /* The tree takes us for the program's parent. But to all in a container, 1 is the program. */
    bool from_tree = g_hash_table_contains(session->members, GINT_TO_POINTER(sender)) &&
                     (for_group || getpid() != 1);
    if (!from_tree && interrupts_run(number)) {
        session->signalled = true;
        relay->ending = number;
        relay->revivals = REVIVALS;
        hang_watch_read(relay->hangs, READING_HASTY);
    }
    /* A server may tell its parent that it is ready. */
    if (from_tree && sender == session->root && !for_group && getppid())
        kill(getppid(), number);
    bool for_its_group = for_group && job_is_split(session->root);
    if ((is_about_us(received) && !for_its_group) || from_tree || relay->ended ||
        witness_is_companion(relay->witness, sender) ||
        (for_group && getpgid(session->root) == getpgrp()))
        return;
    if (!relay->too_late && has_escaped(session->root, number))
        relay->too_late = number;
    if (number == SIGCONT && job_continue(session->root))
        return;
    if (received->ssi_code == SI_QUEUE)
        sigqueue(session->root, number, (union sigval){.sival_ptr = (void *)received->ssi_ptr});
    else /* under a shim, kill would wait for a check that only we can make */
        syscall(SYS_kill, for_its_group ? -session->root : session->root, number);
}

/* A shell continues the stopped job that it kills. While one thread takes the signal, another may
 * go back to reading the terminal, and so stop them both. */
static bool revive_if_dying(struct relay *relay, const siginfo_t *stop)
{
    if (stop->si_status != SIGTTIN || !relay->revivals ||
        !seems_to_die_of(stop->si_pid, relay->ending))
        return false;
    relay->revivals--;
    kill(stop->si_pid, SIGCONT);
    return true;
}

static void handle_stop(struct relay *relay, const siginfo_t *stop)
{
    pid_t root = stop->si_pid;
    if (job_signal_wants_terminal(stop->si_status) && job_is_in_foreground(root)) {
        /* Only once: a second SIGCONT could undo a Ctrl-Z. */
        if (!job_pass_terminal(root, root))
            job_continue(root);
    } else if (!revive_if_dying(relay, stop)) {
        job_mirror_stop(root, stop->si_status, relay->witness);
    }
}

/* In a container we may adopt orphans from outside the program's tree, as of `docker exec`. */
static void reap_all_but(pid_t root)
{
    for (;;) {
        siginfo_t end = {0};
        waitid(P_ALL, 0, &end, WEXITED | WNOHANG | WNOWAIT);
        if (!end.si_pid || end.si_pid == root || waitpid(end.si_pid, NULL, WNOHANG) <= 0)
            return;
    }
}

void relay_signals(struct relay *relay)
{
    struct signalfd_siginfo received;
    while (inbox_next(relay->inbox, &received))
        if (received.ssi_signo != SIGCHLD || received.ssi_code <= 0)
            forward_signal(relay, &received);
    if (relay->ended)
        return;

    siginfo_t change = {0};
    waitid(P_PID, relay->session->root, &change, WEXITED | WSTOPPED | WNOHANG);
    if (change.si_code == CLD_STOPPED)
        handle_stop(relay, &change);
    else if (change.si_code != CLD_TRAPPED) /* a stop left over from a check */
        relay->end = change;
    relay->ended = relay->end.si_pid;
    /* Its sender has hung up at once, and that got there first. */
    if (change.si_code == CLD_KILLED && change.si_status == SIGPIPE && relay->too_late)
        relay->end.si_status = relay->too_late;
    reap_all_but(relay->session->root);
}

void relay_follow_group(struct relay *relay)
{
    witness_follow_group(relay->witness);
    job_lend_terminal(relay->session->root);
}
