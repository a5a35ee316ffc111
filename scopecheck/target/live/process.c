#include "target/live/process.h"

#include "base/error.h"
#include "base/signal_set.h"
#include "target/futex.h"
#include "target/live/tracer.h"
#include "target/proc/fds.h"
#include "target/proc/kernel_words.h"
#include "target/proc/proc_process.h"
#include "target/proc/proc_thread.h"
#include "target/proc/procfs.h"
#include "target/proc/sharers.h"

#include <elf.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

struct visit {
    const struct inspection *inspection;
    void (*function)(struct snapshot *snapshot, void *data);
    void *data;
    GError **error;

    sigset_t mask; /* for the tracer, once the threads are stopped */
    _Atomic pid_t tracer_tid;
    struct tracer *tracer;
    struct tracee *caller;
    pid_t live_tid; /* the first thread may have ended, and /proc shows nothing through it then */
    uint64_t shared_signals; /* pending for the whole process */
    GArray *signal_values;   /* struct kernel_word */
    bool signal_values_missing, vectors_missing, same_namespace;
};

static uint64_t mask_field(struct snapshot *snapshot, const char *status, const char *key)
{
    uint64_t signals;
    if (!procfs_signals(status, key, &signals))
        snapshot->unsteady = "this kernel's /proc does not show signals";
    return signals;
}

/* The field lists the id in each namespace, from ours inwards. */
static pid_t innermost_id(const char *status, const char *key, pid_t outer)
{
    pid_t id = outer;
    for (char *at = (char *)procfs_field(status, key); g_ascii_isdigit(*at); at += *at == '\t')
        id = (pid_t)strtol(at, &at, 10);
    return id;
}

/* Returns the signals that are in the queue; UINT64_MAX if it cannot be read. */
static uint64_t read_signal_queue(struct visit *visit, const struct tracee *tracee, unsigned queue)
{
    siginfo_t queued[32];
    struct __ptrace_peeksiginfo_args window = {.flags = queue, .nr = G_N_ELEMENTS(queued)};
    uint64_t signals = 0;
    long count;
    for (; (count = ptrace(PTRACE_PEEKSIGINFO, tracee->thread.tid, &window, queued)) > 0;
         window.off += count)
        for (long i = 0; i < count; i++) {
            struct kernel_word word = {(uintptr_t)queued[i].si_ptr, "a pending signal's value"};
            g_array_append_val(visit->signal_values, word);
            signals |= SIGNAL_BIT(queued[i].si_signo);
        }
    visit->signal_values_missing |= count < 0;
    return count < 0 ? UINT64_MAX : signals;
}

static void note_pending(struct visit *visit, struct tracee *tracee, uint64_t own)
{
    tracee->thread.signal_pending =
        tracee->signal || (own | visit->shared_signals) & ~tracee->thread.blocked_signals;
    /* The value of a signal that is being delivered is in neither queue. */
    visit->signal_values_missing |= tracee->signal != 0;
}

static bool read_status(struct visit *visit, struct snapshot *snapshot, struct tracee *tracee)
{
    struct thread *thread = &tracee->thread;
    g_autofree char *status = procfs_read(snapshot->pid, "task/%d/status", thread->tid);
    if (!status)
        return false;
    const char *escaped = status + strlen("Name:\t");
    g_autofree char *line = g_strndup(escaped, strcspn(escaped, "\n"));
    g_autofree char *name = g_strcompress(line);
    g_strlcpy(tracee->stat.name, name, sizeof tracee->stat.name);
    thread->inner_tid = innermost_id(status, "NSpid", thread->tid);
    thread->blocked_signals = mask_field(snapshot, status, "SigBlk");

    if (!visit->live_tid) {
        visit->live_tid = thread->tid;
        visit->shared_signals = mask_field(snapshot, status, "ShdPnd");
        visit->same_namespace = procfs_has_one_id(status);
        snapshot->inner_pid = innermost_id(status, "NStgid", snapshot->pid);
        snapshot->caught_signals = mask_field(snapshot, status, "SigCgt");
        if (visit->shared_signals)
            read_signal_queue(visit, tracee, PTRACE_PEEKSIGINFO_SHARED);
    }
    uint64_t own = mask_field(snapshot, status, "SigPnd");
    if (own)
        read_signal_queue(visit, tracee, 0);
    note_pending(visit, tracee, own);
    return true;
}

/* Quicker than the status file. Not for calls such as ppoll, whose mask ptrace hides. */
static bool ask_sleeper(struct visit *visit, struct tracee *tracee)
{
    struct thread *thread = &tracee->thread;
    if (!visit->same_namespace || !tracee->stat.letter || !in_futex_wait(thread) ||
        ptrace(PTRACE_GETSIGMASK, thread->tid, (void *)sizeof thread->blocked_signals,
               &thread->blocked_signals) != 0)
        return false;
    thread->inner_tid = thread->tid;
    note_pending(visit, tracee, read_signal_queue(visit, tracee, 0));
    return true;
}

static const char *find_kernel_words(const struct snapshot *snapshot, GArray *words)
{
    const struct visit *visit = snapshot->source;
    g_array_append_vals(words, visit->signal_values->data, visit->signal_values->len);
    if (visit->signal_values_missing)
        return "a pending signal may carry a pointer";
    if (visit->vectors_missing)
        return "a thread's vector registers cannot be read";
    return kernel_words_find(visit->live_tid, snapshot->memory, visit->tracer->shim_fds, words);
}

static GBytes *read_vector_registers(pid_t tid)
{
    char state[CPU_VECTOR_STATE_SIZE];
    struct iovec buffer = {state, sizeof state};
    if (ptrace(PTRACE_GETREGSET, tid, (void *)CPU_VECTOR_NOTE, &buffer) != 0)
        return NULL;
    return g_bytes_new(state, buffer.iov_len);
}

/* If the signal handler with this ucontext will return into a futex wait, puts the thread back in
 * that wait. */
static void load_interrupted_wait(struct thread *thread, struct memory *memory, uint64_t ucontext)
{
    mcontext_t context;
    if (!memory_peek(memory, ucontext + offsetof(ucontext_t, uc_mcontext), &context,
                     sizeof context))
        return;
    struct cpu_state state = cpu_before_signal(&context, thread->thread_pointer);
    if (cpu_call(&state).number == SYS_futex &&
        cpu_is_syscall(memory_u32(memory, cpu_registers(&state).value[CPU_PC])))
        thread_load(thread, &state);
}

static void add_thread(struct visit *visit, struct snapshot *snapshot, struct tracee *tracee)
{
    struct thread thread = tracee->thread;
    if (tracee->hold == HOLD_STOPPED) {
        /* In a call to the C library, vector registers hold nothing but stale pointers. */
        uint64_t pc = thread.registers.value[CPU_PC];
        const struct module *module = modules_at(snapshot->modules, pc);
        if (thread.syscall == NO_SYSCALL || !module || !module_is_libc_so(module)) {
            thread.vector_registers = read_vector_registers(thread.tid);
            visit->vectors_missing |= !thread.vector_registers;
        }
    }
    if (thread.inner_tid == visit->inspection->caller) {
        visit->caller = tracee;
        thread.blocked_signals = visit->inspection->caller_blocked;
        thread.signal_pending = false;
        if (visit->inspection->caller_context)
            load_interrupted_wait(&thread, snapshot->memory, visit->inspection->caller_context);
    }
    g_autofree char *descriptor =
        fds_of_shim(snapshot->modules, &thread) >= 0
            ? NULL
            : fds_describe(visit->live_tid, snapshot->memory, &thread, visit->tracer->shim_fds);
    thread.descriptor = texts_add(memory_texts(snapshot->memory), descriptor);
    thread.name = texts_add(memory_texts(snapshot->memory), tracee->stat.name);
    g_array_append_val(snapshot->threads, thread);
}

static pid_t other_tracer(pid_t tid)
{
    /* The field names the thread that traces. */
    pid_t tracer = proc_thread_status_id(tid, "TracerPid");
    return tracer ? proc_thread_status_id(tracer, "Tgid") : 0;
}

static void lose(struct visit *visit)
{
    g_set_error(visit->error, SCOPECHECK_ERROR, ERROR_GONE,
                "process %d exited, or called exec, during the check", visit->inspection->pid);
}

static bool check_access(struct visit *visit, struct snapshot *snapshot)
{
    pid_t pid = snapshot->pid,
          rival = visit->tracer->refused ? other_tracer(visit->tracer->refused) : 0;
    bool denied = visit->tracer->refused && !rival && visit->inspection->fail_if_denied;
    if (visit->tracer->blindness)
        g_propagate_error(visit->error, g_steal_pointer(&visit->tracer->blindness));
    else if (!visit->live_tid)
        g_set_error(visit->error, SCOPECHECK_ERROR, ERROR_GONE, "process %d has exited", pid);
    else if (rival == getpid()) /* a thread that we hold has taken the first one's id */
        lose(visit);
    else if (rival && visit->inspection->fail_if_taken)
        g_set_error(visit->error, SCOPECHECK_ERROR, ERROR_FAILED,
                    "process %d is already traced by process %d", pid, rival);
    else if (denied)
        g_set_error(visit->error, SCOPECHECK_ERROR, ERROR_DENIED,
                    "not permitted to trace process %d: " HOW_TO_PERMIT, pid);
    else {
        if (visit->tracer->refused)
            snapshot->unsteady = rival ? "a debugger is attached" : "ptrace is not permitted";
        return true;
    }
    return false;
}

static bool fill_snapshot(struct visit *visit, struct snapshot *snapshot)
{
    GPtrArray *tracees = visit->tracer->tracees;
    g_autoptr(GPtrArray) live = g_ptr_array_new();
    for (guint i = 0; i < tracees->len; i++) {
        struct tracee *tracee = tracees->pdata[i];
        if (tracee->hold == HOLD_GONE)
            continue;
        if (ask_sleeper(visit, tracee) || read_status(visit, snapshot, tracee))
            g_ptr_array_add(live, tracee);
        /* It was not held, and may have started others that we have not seen. */
        else if (tracer_note_unread(visit->tracer, tracee->thread.tid, "status"))
            snapshot->unsteady = "a thread ended during the check";
    }
    if (!check_access(visit, snapshot) ||
        !(snapshot->memory = procfs_memory(visit->live_tid, visit->error)))
        return false;

    snapshot->modules = modules_new(snapshot->memory, visit->live_tid, visit->inspection->earlier);
    snapshot->command = procfs_command(visit->live_tid);
    struct proc_thread_stat first = proc_thread_stat(snapshot->pid, snapshot->pid);
    snapshot->forked = first.flags & PROC_THREAD_FORKED || first.letter == LETTER_HIDDEN;
    snapshot->exec_id = procfs_exec_id(visit->live_tid);
    snapshot->timer_signals = proc_process_timers(visit->live_tid, NULL);
    snapshot->kernel_words = find_kernel_words;
    snapshot->source = visit;
    tracer_find_shim_fds(visit->tracer, snapshot->modules);
    for (guint i = 0; i < live->len; i++)
        add_thread(visit, snapshot, live->pdata[i]);
    snapshot->unsteady = snapshot->unsteady ?: sharers_find(snapshot, visit->live_tid);
    return true;
}

/* Opening and indexing the files is slow the first time, so that is done before the stop. */
static struct modules *preview_modules(const struct inspection *inspection)
{
    if (inspection->earlier || inspection->final)
        return NULL;
    struct memory *memory = procfs_memory(inspection->pid, NULL);
    struct modules *modules = memory ? modules_new(memory, inspection->pid, NULL) : NULL;
    memory_free(memory);
    return modules;
}

static bool examine(struct visit *visit, struct snapshot *snapshot)
{
    if (!fill_snapshot(visit, snapshot))
        return false;
    visit->function(snapshot, visit->data);
    /* Memory that vanished while it was read seems to refer to nothing. */
    int failure = procfs_memory_failure(snapshot->memory);
    if (!tracer_still_holds(visit->tracer))
        lose(visit);
    else if (failure)
        procfs_set_error(visit->error, snapshot->pid, "mem", failure);
    else
        return true;
    return false;
}

static void *inspect(void *argument)
{
    struct visit *visit = argument;
    const struct inspection *inspection = visit->inspection;
    visit->tracer_tid = gettid();
    struct modules *preview = preview_modules(inspection);
    visit->tracer = tracer_new(inspection->pid, inspection->final, preview ?: inspection->earlier);
    if (inspection->settle)
        tracer_settle(visit->tracer);
    tracer_stop_all(visit->tracer);
    pthread_sigmask(SIG_SETMASK, &visit->mask, NULL);

    struct snapshot *snapshot = snapshot_new();
    snapshot->pid = inspection->pid;
    bool sound = examine(visit, snapshot);
    if (sound && inspection->conclude)
        inspection->conclude(visit->data);
    if (sound && inspection->final) {
        if (visit->caller)
            tracee_release(visit->caller);
        tracer_await_exit(visit->tracer);
    }
    tracer_free(visit->tracer);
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
    g_autoptr(GArray) signal_values = g_array_new(FALSE, FALSE, sizeof(struct kernel_word));
    struct visit visit = {inspection, function, data, error, .signal_values = signal_values};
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
