/* Stops are never collected with wait. That way the kernel keeps each thread's pending signal, and
 * delivers it even if we are killed; and a launcher's child keeps its exit status. */
#include "target/tracer.h"

#include "target/each.h"
#include "target/futex.h"
#include "target/procfs.h"
#include "target/task.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>

/* In microseconds. */
enum {
    POLL_INTERVAL = 50,
    FINISHING_CPU_TIME = 3000,
    SETTLE_LIMIT = 2 * G_USEC_PER_SEC,
    STOP_LIMIT = 10 * G_USEC_PER_SEC,
    UNINTERRUPTIBLE_LIMIT = 200 * 1000,
    GLANCE_LIMIT = 1000,
};

struct tracer *tracer_new(pid_t pid, bool final)
{
    struct tracer *tracer = g_new0(struct tracer, 1);
    tracer->pid = pid;
    tracer->final = final;
    tracer->tracees = g_ptr_array_new_with_free_func(g_free);
    tracer->by_tid = g_hash_table_new(NULL, NULL);
    return tracer;
}

void tracee_release(struct tracee *tracee)
{
    if (tracee->hold != HOLD_STOPPED)
        return;
    ptrace(PTRACE_DETACH, tracee->thread.tid, NULL, (void *)(long)tracee->signal);
    tracee->hold = HOLD_GONE;
}

void tracer_free(struct tracer *tracer)
{
    FOR_EACH (struct tracee, tracee, tracer->tracees)
        tracee_release(tracee);
    g_ptr_array_unref(tracer->tracees);
    g_hash_table_unref(tracer->by_tid);
    g_free(tracer);
}

/* Returns whether there were new ones. */
static bool discover(struct tracer *tracer)
{
    guint known = tracer->tracees->len;
    g_autoptr(GArray) tids = procfs_list(tracer->pid, "task");
    for (guint i = 0; tids && i < tids->len; i++) {
        pid_t tid = g_array_index(tids, int, i);
        if (!g_hash_table_add(tracer->by_tid, GINT_TO_POINTER(tid)))
            continue;
        struct tracee *tracee = g_new0(struct tracee, 1);
        tracee->thread.tid = tid;
        g_ptr_array_add(tracer->tracees, tracee);
    }
    return tracer->tracees->len > known;
}

static enum task_state peek(struct tracer *tracer, struct tracee *tracee)
{
    enum task_state state = task_peek(tracer->pid, &tracee->thread);
    tracee->peeked = state == TASK_BLOCKED;
    if (state == TASK_GONE)
        tracee->hold = HOLD_GONE;
    /* A thread that is ending gives up its memory, and then only root may look at it. */
    if (state == TASK_HIDDEN) {
        bool ending = task_flags(tracer->pid, tracee->thread.tid) & TASK_EXITING ||
                      task_letter(tracer->pid, tracee->thread.tid) == 'X';
        tracee->hold = ending ? HOLD_GONE : HOLD_MISSED;
        tracer->hidden |= !ending;
    }
    return state;
}

static bool has_ended(const struct tracer *tracer, const struct tracee *tracee)
{
    char letter = task_letter(tracer->pid, tracee->thread.tid);
    return letter == 'Z' || letter == 'X';
}

static void begin_stop(struct tracer *tracer, struct tracee *tracee)
{
    pid_t tid = tracee->thread.tid;
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0) {
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
        tracee->hold = HOLD_STOPPING;
    } else if (has_ended(tracer, tracee) ||
               task_flags(tracer->pid, tid) & (TASK_IO_WORKER | TASK_USER_WORKER)) {
        tracee->hold = HOLD_GONE;
    } else {
        tracee->hold = HOLD_MISSED;
        tracer->refused = true;
    }
}

static bool collect_stop(struct tracee *tracee)
{
    pid_t tid = tracee->thread.tid;
    siginfo_t cause;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &tracee->raw) != 0)
        return false;
    if (fragile_restart(&tracee->raw))
        ptrace(PTRACE_SETREGS, tid, NULL, &tracee->raw);
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &cause) == 0 &&
        cause.si_code >> 8 != PTRACE_EVENT_STOP)
        tracee->signal = cause.si_signo;
    cpu_load_registers(&tracee->thread, &tracee->raw);
    tracee->hold = HOLD_STOPPED;
    return true;
}

static void finish_stops(struct tracer *tracer)
{
    int64_t start = g_get_monotonic_time();
    for (int round = 0;; round++) {
        int64_t waited = g_get_monotonic_time() - start;
        bool waiting = false;
        FOR_EACH (struct tracee, tracee, tracer->tracees) {
            if (tracee->hold != HOLD_STOPPING || collect_stop(tracee))
                continue;
            char letter = round % 4 == 3 ? task_letter(tracer->pid, tracee->thread.tid) : 'R';
            if (letter == 'Z' || letter == 'X') {
                tracee->hold = HOLD_GONE;
            } else if (waited > (letter == 'D' ? UNINTERRUPTIBLE_LIMIT : STOP_LIMIT)) {
                tracee->hold = HOLD_MISSED; /* such as a parent in vfork */
                peek(tracer, tracee);
            } else {
                waiting = true;
            }
        }
        if (!waiting)
            return;
        if (round)
            g_usleep(POLL_INTERVAL);
        else
            sched_yield();
    }
}

/* A page fault, or a call that only waits for the address space's lock. */
static bool is_passing_through(const struct thread *thread)
{
    long call = thread->syscall;
    return call == NO_SYSCALL || call == SYS_mmap || call == SYS_munmap || call == SYS_mprotect ||
           call == SYS_madvise || call == SYS_mremap || call == SYS_brk || call == SYS_exit;
}

static bool may_be_finishing(const struct tracer *tracer, struct tracee *tracee)
{
    int64_t now = task_cpu_time(tracer->pid, tracee->thread.tid) + 1;
    if (!tracee->first_cpu_time)
        tracee->first_cpu_time = now;
    return now - tracee->first_cpu_time < FINISHING_CPU_TIME;
}

/* Returns whether any thread deserves more time. */
static bool settle_once(struct tracer *tracer, bool *any_busy)
{
    bool unsettled = false;
    discover(tracer);
    FOR_EACH (struct tracee, tracee, tracer->tracees) {
        if (tracee->hold != HOLD_NONE)
            continue;
        enum task_state state = peek(tracer, tracee);
        if (tracee->hold != HOLD_NONE)
            continue;
        bool runnable =
            state == TASK_RUNNING || (is_passing_through(&tracee->thread) &&
                                      strchr("RD", task_letter(tracer->pid, tracee->thread.tid)));
        if (runnable && may_be_finishing(tracer, tracee))
            unsettled = true;
        /* An exiting process would not have lived to see a timer or a descriptor wake a thread. */
        else if (tracer->final && !in_untimed_futex_wait(&tracee->thread))
            begin_stop(tracer, tracee);
        else
            *any_busy |= runnable;
    }
    finish_stops(tracer);
    return unsettled;
}

void tracer_settle(struct tracer *tracer)
{
    int64_t deadline = g_get_monotonic_time() + SETTLE_LIMIT;
    /* One thread may wake another that the pass has already seen, so a quiet pass counts only if no
     * CPU time was used meanwhile. A process that goes on living may never stop using some. */
    for (int quiet_passes = 0; quiet_passes < 3 && g_get_monotonic_time() < deadline;) {
        int64_t cpu_time = process_cpu_time(tracer->pid);
        bool any_busy = false;
        if (settle_once(tracer, &any_busy)) {
            quiet_passes = 0;
            g_usleep(POLL_INTERVAL);
        } else if (any_busy || process_cpu_time(tracer->pid) == cpu_time) {
            return;
        } else {
            quiet_passes++;
        }
    }
}

/* A thread that seems to run may be between two waits of one long write, which a stop would cut
 * short. It soon shows itself by blocking, and nothing is held yet while we watch for that. */
static void glance_at_running(struct tracer *tracer)
{
    int64_t deadline = g_get_monotonic_time() + GLANCE_LIMIT;
    for (bool running = true; running;) {
        running = false;
        FOR_EACH (struct tracee, tracee, tracer->tracees)
            if (tracee->hold == HOLD_NONE && !tracee->peeked)
                running |= peek(tracer, tracee) == TASK_RUNNING;
        if (g_get_monotonic_time() > deadline)
            return;
        if (running)
            g_usleep(POLL_INTERVAL);
    }
}

/* Returns whether it set about stopping the thread. */
static bool stop_unless_fragile(struct tracer *tracer, struct tracee *tracee)
{
    /* A transfer that was seen once is left alone: it may well be under way again. */
    bool trust_peek =
        tracee->peeked && tracee->hold == HOLD_NONE &&
        (tracer->final || fragility_of(tracer->pid, &tracee->thread) == FRAGILE_TRANSFER);
    if (!trust_peek)
        peek(tracer, tracee);
    if (tracee->hold == HOLD_GONE || tracee->hold == HOLD_MISSED)
        return false;

    enum fragility fragility = fragility_of(tracer->pid, &tracee->thread);
    if (fragility == FRAGILE_FUTEX || (fragility != STURDY && !tracer->final)) {
        tracee->hold = HOLD_SPARED;
        tracee->thread.sleeps_on_changed_word = fragility == FRAGILE_FUTEX;
        return false;
    }
    tracee->thread.sleeps_on_changed_word = false;
    begin_stop(tracer, tracee);
    return true;
}

/* With all others stopped, no wake-up can be on its way to a thread that is seen asleep. */
static bool recheck_sleepers(struct tracer *tracer)
{
    bool stopped_any = false;
    FOR_EACH (struct tracee, tracee, tracer->tracees)
        if (tracee->hold == HOLD_SPARED && tracee->thread.sleeps_on_changed_word)
            stopped_any |= stop_unless_fragile(tracer, tracee);
    return stopped_any;
}

void tracer_stop_all(struct tracer *tracer)
{
    int64_t deadline = g_get_monotonic_time() + STOP_LIMIT;
    discover(tracer);
    if (!tracer->final)
        glance_at_running(tracer);

    bool changed;
    do {
        FOR_EACH (struct tracee, tracee, tracer->tracees)
            if (tracee->hold == HOLD_NONE)
                stop_unless_fragile(tracer, tracee);
        finish_stops(tracer);
        changed = recheck_sleepers(tracer);
        /* Threads that we cannot stop may go on starting others for ever. */
        changed |= !tracer->refused && !tracer->hidden && discover(tracer);
    } while (changed && g_get_monotonic_time() < deadline);

    FOR_EACH (struct tracee, tracee, tracer->tracees) {
        if (tracee->hold == HOLD_SPARED && tracer->final)
            begin_stop(tracer, tracee);
        else if (tracee->hold == HOLD_NONE && peek(tracer, tracee) != TASK_GONE)
            tracee->hold = HOLD_MISSED;
    }
    finish_stops(tracer);
}

void tracer_await_exit(struct tracer *tracer)
{
    int64_t deadline = g_get_monotonic_time() + STOP_LIMIT;
    FOR_EACH (struct tracee, tracee, tracer->tracees) {
        /* A thread that is being killed no longer counts as stopped. */
        unsigned long unused;
        if (tracee->hold != HOLD_STOPPED)
            continue;
        while (ptrace(PTRACE_GETEVENTMSG, tracee->thread.tid, NULL, &unused) == 0 &&
               g_get_monotonic_time() < deadline)
            g_usleep(POLL_INTERVAL);
    }
}
