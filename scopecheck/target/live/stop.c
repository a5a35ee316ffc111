#include "target/live/stop.h"

#include "base/each.h"
#include "target/futex.h"
#include "target/live/syscall_restart.h"
#include "target/proc/procfs.h"

static bool is_too_young_to_tell(const struct tracer *tracer, struct tracee *tracee)
{
    if (syscall_restart_lacks_ticks(&tracee->stat))
        tracee->stat = proc_thread_stat(tracer->pid, tracee->thread.tid);
    return syscall_restart_lacks_ticks(&tracee->stat);
}

/* A thread that seems to run may be between two waits of one long transfer, which a stop would cut
 * short. It soon shows itself by blocking. Returns whether to go on watching for that. */
static bool observe(struct tracer *tracer, struct tracee *tracee, int64_t deadline)
{
    if (tracer_peek(tracer, tracee) != PROC_THREAD_RUNNING || tracer->final) {
        tracee->first_cpu_time = 0;
        return false;
    }
    if (!tracee->first_cpu_time)
        tracee->first_sleeps = proc_thread_sleeps(tracer->pid, tracee->thread.tid);
    return (tracer_has_run_little(tracer, tracee) || is_too_young_to_tell(tracer, tracee)) &&
           g_get_monotonic_time() < deadline;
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
static void observe_all(struct tracer *tracer)
{
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    FOR_EACH (struct tracee, tracee, tracer->tracees) {
        tracee->first_cpu_time = 0;
        tracee->stat = proc_thread_stat(tracer->pid, tracee->thread.tid);
        if (tracee->hold == HOLD_NONE && tracee->stat.letter == 'R')
            g_ptr_array_add(running, tracee);
    }
    int64_t deadline = g_get_monotonic_time() + TRACER_WATCH_LIMIT;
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
            g_usleep(TRACER_POLL_INTERVAL);
    }
}

/* For a thread that has just been peeked at. Returns whether it set about stopping it. */
static bool stop_unless_harmful(struct tracer *tracer, struct tracee *tracee)
{
    if (tracee->hold == HOLD_GONE || tracee->hold == HOLD_MISSED)
        return false;
    tracer_note_closed_wait(tracer, tracee);
    enum harm risk =
        tracer->final && !in_futex_wait(&tracee->thread) ? HARM_NONE : harm_of_stop(tracer, tracee);
    tracee->thread.sleeps_on_changed_word = risk == HARM_FUTEX;
    if (risk == HARM_NONE)
        tracer_begin_stop(tracer, tracee);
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
            tracer_peek(tracer, tracee);
        if (tracer_is_dormant(tracer, tracee))
            stop_unless_harmful(tracer, tracee);
    }
    tracer_finish_stops(tracer);
}

static void stop_active(struct tracer *tracer)
{
    int64_t deadline = g_get_monotonic_time() + TRACER_WATCH_LIMIT;
    for (bool watching = true; watching;) {
        watching = false;
        for (guint i = tracer->tracees->len; i--;) { /* the first thread last */
            struct tracee *tracee = tracer->tracees->pdata[i];
            /* Until its registers are mended, our death would leave a thread with EINTR. */
            if (tracee->hold == HOLD_STOPPING)
                tracer_collect_stop(tracer, tracee);
            else if (tracee->hold != HOLD_NONE)
                continue;
            else if (observe(tracer, tracee, deadline))
                watching = true;
            else
                stop_unless_harmful(tracer, tracee);
        }
        if (watching)
            g_usleep(TRACER_POLL_INTERVAL);
    }
    tracer_finish_stops(tracer);
}

/* With all others stopped, no wake-up can be on its way to a thread that is seen asleep. */
static bool recheck_sleepers(struct tracer *tracer)
{
    bool stopped_any = false;
    FOR_EACH (struct tracee, tracee, tracer->tracees) {
        if (tracee->hold != HOLD_SPARED || !tracee->thread.sleeps_on_changed_word)
            continue;
        tracer_peek(tracer, tracee);
        stopped_any |= stop_unless_harmful(tracer, tracee);
    }
    return stopped_any;
}

/* A thread that calls exec takes over the id of the first thread, which we may have seen dead. */
static bool revive_first(struct tracer *tracer)
{
    struct tracee *first = tracer->tracees->len ? tracer->tracees->pdata[0] : NULL;
    if (!first || first->hold != HOLD_GONE || tracer_has_ended(tracer, first->thread.tid))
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

/* ---- A thread that was stopped at a bad moment runs on, while all others stay held ---- */

enum { MOST_TRIES = 32 }; /* in a row that gain nothing */

struct retries {
    int for_waits, for_locks;
    guint locked;          /* how many of the locks were held before the latest try */
    struct tracee *latest; /* that was let run for them; or NULL */
    guint turn;            /* where the search for the next begins */
};

static void let_run(struct tracee *tracee)
{
    tracee_release(tracee);
    *tracee = (struct tracee){.thread.tid = tracee->thread.tid, .stat = tracee->stat};
}

static bool let_restless_return(struct tracer *tracer, struct retries *retries)
{
    bool any = false;
    FOR_EACH (struct tracee, tracee, tracer->tracees)
        if (tracee->hold == HOLD_STOPPED && retries->for_waits < MOST_TRIES &&
            hints_name(tracer->hints.restless, tracee->thread.tid) &&
            !in_futex_wait(&tracee->thread)) {
            let_run(tracee);
            any = true;
        }
    retries->for_waits += any;
    return any;
}

static guint count_locked(const struct tracer *tracer)
{
    guint locked = 0;
    uint32_t word;
    FOR_EACH_ELEMENT (const uint64_t, lock, tracer->hints.locks)
        locked += procfs_peek(tracer->pid, *lock, &word, sizeof word) && word;
    return locked;
}

static bool may_hold_lock(const struct tracer *tracer, const struct tracee *tracee)
{
    const struct module *libc = modules_libc(tracer->modules);
    return libc && tracee->hold == HOLD_STOPPED && !tracee->freed_lock &&
           proc_thread_is_passing_through(&tracee->thread) &&
           range_contains(module_libc_code(libc), tracee->thread.registers.value[CPU_PC]);
}

/* The locks name no holder. So threads run one at a time, and one that frees a lock stays held. */
static bool let_holder_finish(struct tracer *tracer, struct retries *retries)
{
    guint locked = tracer->hints.locks && tracer->modules ? count_locked(tracer) : 0;
    if (retries->latest && locked < retries->locked) {
        retries->latest->freed_lock = true;
        retries->for_locks = 0;
    }
    retries->locked = locked;
    retries->latest = NULL;
    for (guint i = 0; locked && retries->for_locks < MOST_TRIES && i < tracer->tracees->len; i++) {
        struct tracee *tracee = tracer->tracees->pdata[retries->turn++ % tracer->tracees->len];
        if (may_hold_lock(tracer, tracee)) {
            retries->for_locks++;
            let_run(retries->latest = tracee);
            return true;
        }
    }
    return false;
}

void stop_threads(struct tracer *tracer)
{
    struct retries retries = {0};
    int64_t deadline = g_get_monotonic_time() + TRACER_STOP_LIMIT;
    tracer_discover(tracer);
    if (!tracer->final)
        observe_all(tracer);
    stop_dormant(tracer);
    tracer_find_shim_fds(tracer, tracer->modules);

    bool changed;
    do {
        stop_active(tracer);
        changed = recheck_sleepers(tracer);
        /* Threads that we cannot stop may go on starting others for ever. */
        changed |= !tracer->refused && !tracer->blindness && !holds_every_thread(tracer) &&
                   tracer_discover(tracer);
        changed |= revive_first(tracer);
        changed =
            changed || let_restless_return(tracer, &retries) || let_holder_finish(tracer, &retries);
    } while (changed && g_get_monotonic_time() < deadline);

    FOR_EACH (struct tracee, tracee, tracer->tracees) {
        if (tracee->hold == HOLD_SPARED && tracer->final)
            tracer_begin_stop(tracer, tracee);
        else if (tracee->hold == HOLD_NONE && tracer_peek(tracer, tracee) != PROC_THREAD_GONE)
            tracee->hold = HOLD_MISSED;
    }
    tracer_finish_stops(tracer);
}

bool stop_one_thread(struct tracer *tracer, struct tracee *tracee)
{
    int64_t deadline = g_get_monotonic_time() + TRACER_WATCH_LIMIT;
    tracee->first_cpu_time = 0;
    tracee->stat = proc_thread_stat(tracer->pid, tracee->thread.tid);
    while (observe(tracer, tracee, deadline))
        g_usleep(TRACER_POLL_INTERVAL);
    if (stop_unless_harmful(tracer, tracee) && !tracer_collect_stop(tracer, tracee))
        tracer_finish_stops(tracer);
    return tracee->hold == HOLD_STOPPED;
}
