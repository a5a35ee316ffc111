/* Stops are never collected with wait. That way the kernel keeps each thread's pending signal, and
 * delivers it even if we are killed; and a launcher's child keeps its exit status. */
#include "target/live/tracer.h"

#include "base/each.h"
#include "target/futex.h"
#include "target/proc/closed_waits.h"
#include "target/proc/fds.h"
#include "target/proc/proc_process.h"
#include "target/proc/procfs.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>

/* In microseconds. */
enum {
    POLL_INTERVAL = 50,
    BUSY_CPU_TIME = 3000,
    SETTLE_LIMIT = 2 * G_USEC_PER_SEC,
    STOP_LIMIT = 10 * G_USEC_PER_SEC,
    UNINTERRUPTIBLE_LIMIT = 200 * 1000,
    GLANCE_LIMIT = G_USEC_PER_SEC,
};

struct tracer *tracer_new(pid_t pid, bool final, const struct modules *modules)
{
    struct tracer *tracer = g_new0(struct tracer, 1);
    tracer->pid = pid;
    tracer->final = final;
    tracer->modules = modules;
    tracer->tracees = g_ptr_array_new_with_free_func(g_free);
    tracer->by_tid = g_hash_table_new(NULL, NULL);
    tracer->shim_fds = g_hash_table_new(NULL, NULL);
    return tracer;
}

void tracee_release(struct tracee *tracee)
{
    if (tracee->hold != HOLD_STOPPED)
        return;
    ptrace(PTRACE_DETACH, tracee->thread.tid, NULL, (void *)(long)tracee->signal);
    tracee->hold = HOLD_GONE;
}

/* The first thread is held for as short a time as can be: while it is traced, the kernel no longer
 * discards the signals that the process ignores, and they interrupt whichever thread is free. */
static bool is_dormant(const struct tracer *tracer, const struct tracee *tracee)
{
    return tracee->thread.tid != tracer->pid && in_untimed_futex_wait(&tracee->thread);
}

void tracer_free(struct tracer *tracer)
{
    FOR_EACH (struct tracee, tracee, tracer->tracees)
        if (!is_dormant(tracer, tracee))
            tracee_release(tracee);
    FOR_EACH (struct tracee, tracee, tracer->tracees)
        tracee_release(tracee);
    g_ptr_array_unref(tracer->tracees);
    g_hash_table_unref(tracer->by_tid);
    g_hash_table_unref(tracer->shim_fds);
    g_clear_error(&tracer->blindness);
    g_free(tracer);
}

/* Returns whether there were new ones. */
static bool discover(struct tracer *tracer)
{
    guint known = tracer->tracees->len;
    g_autoptr(GArray) tids = procfs_list(tracer->pid, "task");
    if (!tids && !tracer->blindness)
        procfs_set_error(&tracer->blindness, tracer->pid, "task", errno);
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

static bool has_ended(const struct tracer *tracer, pid_t tid)
{
    struct proc_thread_stat stat = proc_thread_stat(tracer->pid, tid);
    return stat.letter == 'Z' || stat.letter == 'X' || stat.flags & PROC_THREAD_EXITING;
}

/* A thread that is ending gives up its memory, and then only root may look at it. */
bool tracer_note_unread(struct tracer *tracer, pid_t tid, const char *name)
{
    int cause = errno;
    bool ended = cause == ESRCH || has_ended(tracer, tid);
    if (!ended && !tracer->blindness)
        procfs_set_error(&tracer->blindness, tracer->pid, name, cause);
    return ended;
}

/* io_uring and vhost start threads in the process that never run its code. */
static bool is_kernels_own(const struct tracer *tracer, pid_t tid)
{
    return proc_thread_flags(tracer->pid, tid) & (PROC_THREAD_IO_WORKER | PROC_THREAD_USER_WORKER);
}

static enum proc_thread_state peek(struct tracer *tracer, struct tracee *tracee)
{
    pid_t tid = tracee->thread.tid;
    enum proc_thread_state state = proc_thread_peek(tracer->pid, &tracee->thread);
    if ((state == PROC_THREAD_HIDDEN && tracer_note_unread(tracer, tid, "syscall")) ||
        (state == PROC_THREAD_RUNNING && is_kernels_own(tracer, tid)))
        state = PROC_THREAD_GONE;
    tracee->peeked = state == PROC_THREAD_BLOCKED;
    if (state == PROC_THREAD_GONE || state == PROC_THREAD_HIDDEN)
        tracee->hold = state == PROC_THREAD_GONE ? HOLD_GONE : HOLD_MISSED;
    return state;
}

/* In an exec the first thread's id passes from a dead thread to a live one, which we may already
 * have seized by its old id. So it is the interrupt that tells, and a failure is tried again. */
static bool interrupt(pid_t tid)
{
    ptrace(PTRACE_SEIZE, tid, NULL, NULL);
    return ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0;
}

static void begin_stop(struct tracer *tracer, struct tracee *tracee)
{
    pid_t tid = tracee->thread.tid;
    if (interrupt(tid) || (!has_ended(tracer, tid) && interrupt(tid))) {
        tracee->hold = HOLD_STOPPING;
    } else if (has_ended(tracer, tid)) {
        tracee->hold = HOLD_GONE;
    } else {
        tracee->hold = HOLD_MISSED;
        tracer->refused = tid;
    }
}

static bool collect_stop(const struct tracer *tracer, struct tracee *tracee)
{
    pid_t tid = tracee->thread.tid;
    struct cpu_state state;
    siginfo_t cause;
    if (!cpu_fetch(&state, tid))
        return false;
    if (syscall_restart(tid, tracer->modules, &state))
        cpu_store(&state, tid);
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &cause) == 0 &&
        cause.si_code >> 8 != PTRACE_EVENT_STOP)
        tracee->signal = cause.si_signo;
    thread_load(&tracee->thread, &state);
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
            if (tracee->hold != HOLD_STOPPING || collect_stop(tracer, tracee))
                continue;
            int letter = round % 4 == 3 ? proc_thread_letter(tracer->pid, tracee->thread.tid) : 'R';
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

static bool has_run_little(const struct tracer *tracer, struct tracee *tracee)
{
    int64_t now = proc_thread_cpu_time(tracer->pid, tracee->thread.tid) + 1;
    if (!tracee->first_cpu_time)
        tracee->first_cpu_time = now;
    return now - tracee->first_cpu_time < BUSY_CPU_TIME;
}

/* Only a thread that is still in its wait shows this. */
static void note_closed_wait(const struct tracer *tracer, struct tracee *tracee)
{
    struct thread *thread = &tracee->thread;
    thread->waits_on_closed_fd = tracee->peeked && fds_of_shim(tracer->modules, thread) < 0 &&
                                 wait_is_on_closed_fd(thread, tracer->shim_fds);
}

static void stop_for_good(struct tracer *tracer, struct tracee *tracee)
{
    note_closed_wait(tracer, tracee);
    begin_stop(tracer, tracee);
}

/* Returns whether any thread deserves more time. */
static bool settle_once(struct tracer *tracer, bool *any_busy)
{
    bool unsettled = false;
    discover(tracer);
    FOR_EACH (struct tracee, tracee, tracer->tracees) {
        if (tracee->hold != HOLD_NONE)
            continue;
        enum proc_thread_state state = peek(tracer, tracee);
        if (tracee->hold != HOLD_NONE)
            continue;
        bool runnable = state == PROC_THREAD_RUNNING ||
                        (proc_thread_is_passing_through(&tracee->thread) &&
                         strchr("RD", proc_thread_letter(tracer->pid, tracee->thread.tid)));
        if (runnable && has_run_little(tracer, tracee))
            unsettled = true;
        /* An exiting process would not have lived to see a timer or a descriptor wake a thread. */
        else if (tracer->final && !in_untimed_futex_wait(&tracee->thread))
            stop_for_good(tracer, tracee);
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
        int64_t cpu_time = proc_process_cpu_time(tracer->pid);
        bool any_busy = false;
        if (settle_once(tracer, &any_busy)) {
            quiet_passes = 0;
            g_usleep(POLL_INTERVAL);
        } else if (any_busy || proc_process_cpu_time(tracer->pid) == cpu_time) {
            return;
        } else {
            quiet_passes++;
        }
    }
}

/* A thread that seems to run may be between two waits of one long transfer, which a stop would cut
 * short. It soon shows itself by blocking. Returns whether to go on watching for that. */
static bool observe(struct tracer *tracer, struct tracee *tracee, int64_t deadline)
{
    if (peek(tracer, tracee) != PROC_THREAD_RUNNING || tracer->final) {
        tracee->first_cpu_time = 0;
        return false;
    }
    if (!tracee->first_cpu_time)
        tracee->first_sleeps = proc_thread_sleeps(tracer->pid, tracee->thread.tid);
    return has_run_little(tracer, tracee) && g_get_monotonic_time() < deadline;
}

static enum harm harm_of_stop(const struct tracer *tracer, const struct tracee *tracee)
{
    if (tracee->peeked)
        return syscall_restart_harm(tracer->pid, tracer->modules, &tracee->thread);
    int64_t sleeps = proc_thread_sleeps(tracer->pid, tracee->thread.tid);
    return syscall_restart_harm_if_running(&tracee->stat,
                                           sleeps < 0 || sleeps != tracee->first_sleeps);
}

/* Learns all that it can while nothing is held. */
static void glance(struct tracer *tracer)
{
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    FOR_EACH (struct tracee, tracee, tracer->tracees) {
        tracee->first_cpu_time = 0;
        tracee->stat = proc_thread_stat(tracer->pid, tracee->thread.tid);
        if (tracee->hold == HOLD_NONE && tracee->stat.letter == 'R')
            g_ptr_array_add(running, tracee);
    }
    int64_t deadline = g_get_monotonic_time() + GLANCE_LIMIT;
    while (running->len) {
        for (guint i = running->len; i--;) {
            struct tracee *tracee = running->pdata[i];
            if (observe(tracer, tracee, deadline))
                continue;
            /* A transfer that was seen once is left alone: it may well be under way again. */
            if (tracee->peeked && harm_of_stop(tracer, tracee) == HARM_TRANSFER)
                tracee->hold = HOLD_SPARED;
            g_ptr_array_remove_index_fast(running, i);
        }
        if (running->len)
            g_usleep(POLL_INTERVAL);
    }
}

/* For a thread that has just been peeked at. Returns whether it set about stopping it. */
static bool stop_unless_harmful(struct tracer *tracer, struct tracee *tracee)
{
    if (tracee->hold == HOLD_GONE || tracee->hold == HOLD_MISSED)
        return false;
    note_closed_wait(tracer, tracee);
    enum harm risk =
        tracer->final && !in_futex_wait(&tracee->thread) ? HARM_NONE : harm_of_stop(tracer, tracee);
    tracee->thread.sleeps_on_changed_word = risk == HARM_FUTEX;
    if (risk == HARM_NONE)
        begin_stop(tracer, tracee);
    else
        tracee->hold = HOLD_SPARED;
    return risk == HARM_NONE;
}

/* These have nothing to do, so they go first, and the threads that work are held for less time. */
static void stop_dormant(struct tracer *tracer)
{
    FOR_EACH (struct tracee, tracee, tracer->tracees) {
        if (tracee->hold != HOLD_NONE)
            continue;
        if (!tracer->final || !tracee->peeked)
            peek(tracer, tracee);
        if (is_dormant(tracer, tracee))
            stop_unless_harmful(tracer, tracee);
    }
    finish_stops(tracer);
}

static void stop_active(struct tracer *tracer)
{
    int64_t deadline = g_get_monotonic_time() + GLANCE_LIMIT;
    for (bool watching = true; watching;) {
        watching = false;
        for (guint i = tracer->tracees->len; i--;) { /* the first thread last */
            struct tracee *tracee = tracer->tracees->pdata[i];
            /* Until its registers are mended, our death would leave a thread with EINTR. */
            if (tracee->hold == HOLD_STOPPING)
                collect_stop(tracer, tracee);
            else if (tracee->hold != HOLD_NONE)
                continue;
            else if (observe(tracer, tracee, deadline))
                watching = true;
            else
                stop_unless_harmful(tracer, tracee);
        }
        if (watching)
            g_usleep(POLL_INTERVAL);
    }
    finish_stops(tracer);
}

/* With all others stopped, no wake-up can be on its way to a thread that is seen asleep. */
static bool recheck_sleepers(struct tracer *tracer)
{
    bool stopped_any = false;
    FOR_EACH (struct tracee, tracee, tracer->tracees) {
        if (tracee->hold != HOLD_SPARED || !tracee->thread.sleeps_on_changed_word)
            continue;
        peek(tracer, tracee);
        stopped_any |= stop_unless_harmful(tracer, tracee);
    }
    return stopped_any;
}

/* A thread that calls exec takes over the id of the first thread, which we may have seen dead. */
static bool revive_first(struct tracer *tracer)
{
    struct tracee *first = tracer->tracees->len ? tracer->tracees->pdata[0] : NULL;
    if (!first || first->hold != HOLD_GONE || has_ended(tracer, first->thread.tid))
        return false;
    first->hold = HOLD_NONE;
    return true;
}

/* Quicker than listing them again. */
static bool holds_every_thread(const struct tracer *tracer)
{
    long held = 0;
    FOR_EACH (const struct tracee, tracee, tracer->tracees)
        held += tracee->hold == HOLD_STOPPED;
    return held == proc_thread_stat(tracer->pid, tracer->pid).threads;
}

void tracer_find_shim_fds(struct tracer *tracer, const struct modules *modules)
{
    g_hash_table_remove_all(tracer->shim_fds);
    FOR_EACH (const struct tracee, tracee, tracer->tracees) {
        int fd = fds_of_shim(modules, &tracee->thread);
        if (fd >= 0)
            g_hash_table_add(tracer->shim_fds, GINT_TO_POINTER(fd));
    }
}

void tracer_stop_all(struct tracer *tracer)
{
    int64_t deadline = g_get_monotonic_time() + STOP_LIMIT;
    discover(tracer);
    if (!tracer->final)
        glance(tracer);
    stop_dormant(tracer);
    tracer_find_shim_fds(tracer, tracer->modules);

    bool changed;
    do {
        stop_active(tracer);
        changed = recheck_sleepers(tracer);
        /* Threads that we cannot stop may go on starting others for ever. */
        changed |= !tracer->refused && !tracer->blindness && !holds_every_thread(tracer) &&
                   discover(tracer);
        changed |= revive_first(tracer);
    } while (changed && g_get_monotonic_time() < deadline);

    FOR_EACH (struct tracee, tracee, tracer->tracees) {
        if (tracee->hold == HOLD_SPARED && tracer->final)
            begin_stop(tracer, tracee);
        else if (tracee->hold == HOLD_NONE && peek(tracer, tracee) != PROC_THREAD_GONE)
            tracee->hold = HOLD_MISSED;
    }
    finish_stops(tracer);
}

/* A thread that is being killed no longer counts as stopped. */
static bool is_stopped(const struct tracee *tracee)
{
    unsigned long unused;
    return ptrace(PTRACE_GETEVENTMSG, tracee->thread.tid, NULL, &unused) == 0;
}

bool tracer_still_holds(const struct tracer *tracer)
{
    FOR_EACH (const struct tracee, tracee, tracer->tracees)
        if (tracee->hold == HOLD_STOPPED)
            return is_stopped(tracee);
    FOR_EACH (const struct tracee, tracee, tracer->tracees)
        if (!has_ended(tracer, tracee->thread.tid))
            return true;
    return false;
}

void tracer_await_exit(struct tracer *tracer)
{
    int64_t deadline = g_get_monotonic_time() + STOP_LIMIT;
    FOR_EACH (const struct tracee, tracee, tracer->tracees)
        while (tracee->hold == HOLD_STOPPED && is_stopped(tracee) &&
               g_get_monotonic_time() < deadline)
            g_usleep(POLL_INTERVAL);
}
