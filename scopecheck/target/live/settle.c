#include "target/live/settle.h"

#include "base/each.h"
#include "target/futex.h"
#include "target/proc/proc_process.h"

#include <string.h>

enum { SETTLE_LIMIT = 2 * G_USEC_PER_SEC };

static void stop_for_good(struct tracer *tracer, struct tracee *tracee)
{
    tracer_note_closed_wait(tracer, tracee);
    tracer_begin_stop(tracer, tracee);
}

/* Returns whether any thread deserves more time. */
static bool settle_once(struct tracer *tracer, bool *any_busy)
{
    bool unsettled = false;
    tracer_discover(tracer);
    FOR_EACH (struct tracee, tracee, tracer->tracees) {
        if (tracee->hold != HOLD_NONE)
            continue;
        enum proc_thread_state state = tracer_peek(tracer, tracee);
        if (tracee->hold != HOLD_NONE)
            continue;
        bool runnable = state == PROC_THREAD_RUNNING ||
                        (proc_thread_is_passing_through(&tracee->thread) &&
                         strchr("RD", proc_thread_letter(tracer->pid, tracee->thread.tid)));
        if (runnable && tracer_has_run_little(tracer, tracee))
            unsettled = true;
        /* An exiting process would not have lived to see a timer or a descriptor wake a thread. */
        else if (tracer->final && !in_untimed_futex_wait(&tracee->thread))
            stop_for_good(tracer, tracee);
        else
            *any_busy |= runnable;
    }
    tracer_finish_stops(tracer);
    return unsettled;
}

void settle_threads(struct tracer *tracer)
{
    int64_t deadline = g_get_monotonic_time() + SETTLE_LIMIT;
    /* One thread may wake another that the pass has already seen, so a quiet pass counts only if no
     * CPU time was used meanwhile. A process that goes on living may never stop using some. */
    for (int quiet_passes = 0; quiet_passes < 3 && g_get_monotonic_time() < deadline;) {
        int64_t cpu_time = proc_process_cpu_time(tracer->pid);
        bool any_busy = false;
        if (settle_once(tracer, &any_busy)) {
            quiet_passes = 0;
            g_usleep(TRACER_POLL_INTERVAL);
        } else if (any_busy || proc_process_cpu_time(tracer->pid) == cpu_time) {
            return;
        } else {
            quiet_passes++;
        }
    }
}
