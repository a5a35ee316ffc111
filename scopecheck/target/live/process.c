#include "target/live/process.h"

#include "base/error.h"
#include "base/signal_set.h"
#include "target/live/capture.h"
#include "target/live/glance.h"
#include "target/live/settle.h"
#include "target/live/stop.h"
#include "target/proc/fds.h"
#include "target/proc/procfs.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

struct visit {
    const struct inspection *inspection;
    void (*function)(struct snapshot *snapshot, void *data);
    void *data;
    GError **error;

    sigset_t mask; /* for the tracer, once the threads are stopped */
    _Atomic pid_t tracer_tid;
};

/* Opening and indexing the files is slow the first time, so that is done before the stop. */
static struct modules *preview_modules(const struct inspection *inspection)
{
    if (inspection->earlier || inspection->final || inspection->glance)
        return NULL;
    struct memory *memory = procfs_memory(inspection->pid, NULL);
    struct modules *modules = memory ? modules_new(memory, inspection->pid, NULL) : NULL;
    memory_free(memory);
    return modules;
}

/* Nothing holds a process back from that during a glance. */
static bool has_called_exec(const struct snapshot *snapshot)
{
    uint64_t exec_id = snapshot->moving ? procfs_exec_id(snapshot->pid) : 0;
    return exec_id && exec_id != snapshot->exec_id;
}

static bool examine(struct visit *visit, struct capture *capture, struct snapshot *snapshot)
{
    if (!capture_snapshot(capture, snapshot))
        return false;
    if (snapshot->moving)
        glance_remember(capture->tracer, visit->inspection->glance);
    visit->function(snapshot, visit->data);
    /* Memory that vanished while it was read seems to refer to nothing. */
    int failure = procfs_memory_failure(snapshot->memory);
    if (!tracer_still_holds(capture->tracer) || has_called_exec(snapshot))
        capture_set_lost(capture);
    else if (failure)
        procfs_set_error(visit->error, snapshot->pid, "mem", failure);
    else
        return true;
    return false;
}

/* Valgrind carries out an exit by asking each thread to end, and spins until they all have. */
static bool needs_threads_to_exit(const struct modules *modules)
{
    for (size_t i = 0; i < modules_count(modules); i++)
        if (g_str_has_prefix(modules_nth(modules, i)->soname, "vgpreload_core-"))
            return true;
    return false;
}

/* An emulator such as qemu-user makes the shim's calls from its own code. Its own exit is still to
 * come, and may need its other threads, or ask for a check too. */
static bool is_emulated(const struct tracee *caller, const struct modules *modules)
{
    return caller && caller->thread.syscall == SYS_recvmsg &&
           fds_of_shim(modules, &caller->thread) < 0;
}

static void *inspect(void *argument)
{
    struct visit *visit = argument;
    const struct inspection *inspection = visit->inspection;
    visit->tracer_tid = gettid();
    struct modules *preview = preview_modules(inspection);
    struct tracer *tracer =
        tracer_new(inspection->pid, inspection->final, preview ?: inspection->earlier);
    tracer->hints = inspection->hints;
    if (inspection->settle)
        settle_threads(tracer);
    bool saw_all = true;
    if (inspection->glance)
        saw_all = glance_at_threads(tracer, inspection->glance);
    else
        stop_threads(tracer);
    pthread_sigmask(SIG_SETMASK, &visit->mask, NULL);

    g_autoptr(GArray) signal_values = g_array_new(FALSE, FALSE, sizeof(struct kernel_word));
    struct capture capture = {inspection, tracer, visit->error, .signal_values = signal_values};
    struct snapshot *snapshot = snapshot_new();
    snapshot->pid = inspection->pid;
    snapshot->moving = inspection->glance;
    snapshot->may_lack_threads = !saw_all;
    snapshot->unchanged = saw_all && glance_saw_no_change(tracer);
    bool sound = examine(visit, &capture, snapshot);
    if (sound && inspection->conclude)
        inspection->conclude(visit->data);
    if (sound && inspection->final && !needs_threads_to_exit(snapshot->modules) &&
        !is_emulated(capture.caller, snapshot->modules)) {
        if (capture.caller)
            tracee_release(capture.caller);
        tracer_await_exit(tracer);
    }
    tracer_free(tracer);
    snapshot_free(snapshot);
    modules_unref(preview);
    return sound ? visit : NULL;
}

/* If we were suspended, the process would be too; and if we died before its interrupted calls were
 * mended, they would fail. */
static void defer_signals(sigset_t *before, sigset_t *once_stopped)
{
    sigset_t suspending = signal_set((const int[]){SIGTSTP, SIGTTIN, SIGTTOU, 0});
    sigset_t ending = signal_set((const int[]){SIGHUP, SIGINT, SIGQUIT, SIGTERM, 0});
    pthread_sigmask(SIG_BLOCK, &suspending, before);
    pthread_sigmask(SIG_BLOCK, &ending, once_stopped);
}

/* An exec waits until the tracer has reaped the threads that it killed, and meanwhile keeps the
 * tracer asleep in PTRACE_SEIZE. */
static void unblock_exec(pid_t pid, pid_t tracer_tid)
{
    struct thread tracer = {.tid = tracer_tid};
    if (proc_thread_peek(getpid(), &tracer) != PROC_THREAD_BLOCKED ||
        tracer.syscall != SYS_ptrace || tracer.arguments[0] != PTRACE_SEIZE)
        return;
    g_autoptr(GArray) tids = procfs_list(pid, "task");
    for (guint i = 0; tids && i < tids->len; i++) {
        pid_t tid = g_array_index(tids, int, i);
        if (tid != pid && proc_thread_letter(pid, tid) == 'Z')
            waitpid(tid, NULL, WNOHANG | __WALL);
    }
}

static void *await_tracer(struct visit *visit, pthread_t tracer)
{
    enum { PATIENCE = 100 * 1000 }; /* microseconds */
    for (void *result;; unblock_exec(visit->inspection->pid, visit->tracer_tid)) {
        int64_t end = g_get_monotonic_time() + PATIENCE;
        struct timespec deadline = {end / G_USEC_PER_SEC, end % G_USEC_PER_SEC * 1000};
        if (pthread_clockjoin_np(tracer, &result, CLOCK_MONOTONIC, &deadline) == 0)
            return result;
    }
}

/* A thread that never stopped cannot be detached, but the kernel lets go of all that a tracer holds
 * when the tracer ends. So the tracer is a thread of its own. */
bool process_inspect(const struct inspection *inspection,
                     void (*function)(struct snapshot *snapshot, void *data), void *data,
                     GError **error)
{
    struct visit visit = {inspection, function, data, .error = error};
    if (inspection->glance)
        sightings_prepare(inspection->glance, inspection->pid);
    sigset_t mask;
    defer_signals(&mask, &visit.mask);
    pthread_t tracer;
    int failure = pthread_create(&tracer, NULL, inspect, &visit);
    if (failure)
        g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED, "cannot start the tracer thread: %s",
                    g_strerror(failure));
    bool inspected = !failure && await_tracer(&visit, tracer);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return inspected;
}
