#include "target/process.h"

#include "target/descriptors.h"
#include "target/error.h"
#include "target/kernel_words.h"
#include "target/procfs.h"
#include "target/task.h"
#include "target/tracer.h"

#include <elf.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

struct visit {
    const struct inspection *inspection;
    void (*function)(struct snapshot *snapshot, void *data);
    void *data;
    GError **error;

    struct tracer *tracer;
    struct tracee *caller;
    pid_t live_tid; /* the first thread may have ended, and /proc shows nothing through it then */
    GArray *signal_values; /* struct kernel_word */
    bool signal_values_missing;
};

static uint64_t mask_field(const char *status, const char *key)
{
    return strtoull(procfs_field(status, key), NULL, 16);
}

/* The field lists the id in each namespace, from ours inwards. */
static pid_t innermost_id(const char *status, const char *key, pid_t outer)
{
    pid_t id = outer;
    for (char *at = (char *)procfs_field(status, key); g_ascii_isdigit(*at); at += *at == '\t')
        id = (pid_t)strtol(at, &at, 10);
    return id;
}

static void read_signal_values(struct visit *visit, const struct tracee *tracee, unsigned queue)
{
    siginfo_t queued[32];
    struct __ptrace_peeksiginfo_args window = {.flags = queue, .nr = G_N_ELEMENTS(queued)};
    long count;
    for (; (count = ptrace(PTRACE_PEEKSIGINFO, tracee->thread.tid, &window, queued)) > 0;
         window.off += count)
        for (long i = 0; i < count; i++) {
            struct kernel_word word = {(uintptr_t)queued[i].si_ptr, "a pending signal's value"};
            g_array_append_val(visit->signal_values, word);
        }
    visit->signal_values_missing |= count < 0;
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
    thread->name = g_intern_string(name);
    thread->inner_tid = innermost_id(status, "NSpid", thread->tid);
    thread->blocked_signals = mask_field(status, "SigBlk");

    uint64_t own = mask_field(status, "SigPnd"), shared = mask_field(status, "ShdPnd");
    thread->signal_pending = tracee->signal || (own | shared) & ~thread->blocked_signals;
    /* The value of a signal that is being delivered is in neither queue. */
    visit->signal_values_missing |= tracee->signal != 0;
    if (own)
        read_signal_values(visit, tracee, 0);
    if (!visit->live_tid) {
        visit->live_tid = thread->tid;
        snapshot->inner_pid = innermost_id(status, "NStgid", snapshot->pid);
        snapshot->caught_signals = mask_field(status, "SigCgt");
        if (shared)
            read_signal_values(visit, tracee, PTRACE_PEEKSIGINFO_SHARED);
    }
    return true;
}

static const char *find_kernel_words(const struct snapshot *snapshot, GArray *words)
{
    const struct visit *visit = snapshot->source;
    g_array_append_vals(words, visit->signal_values->data, visit->signal_values->len);
    if (visit->signal_values_missing)
        return "a pending signal may carry a pointer";
    return kernel_words_find(visit->live_tid, snapshot->memory, words);
}

static GBytes *read_vector_registers(pid_t tid)
{
    char state[CPU_VECTOR_STATE_SIZE];
    struct iovec buffer = {state, sizeof state};
    if (ptrace(PTRACE_GETREGSET, tid, (void *)CPU_VECTOR_NOTE, &buffer) != 0)
        return NULL;
    return g_bytes_new(state, buffer.iov_len);
}

static void add_thread(struct visit *visit, struct snapshot *snapshot, struct tracee *tracee)
{
    struct thread thread = tracee->thread;
    if (tracee->hold == HOLD_STOPPED) {
        /* In a call to the C library, vector registers hold nothing but stale pointers. */
        uint64_t pc = thread.registers.value[CPU_PC];
        const struct module *module = modules_at(snapshot->modules, pc);
        if (thread.syscall == NO_SYSCALL || !module || strcmp(module->soname, "libc.so.6") != 0)
            thread.vector_registers = read_vector_registers(thread.tid);
        else if (fragile_keep_deadline(&tracee->raw) &&
                 g_strcmp0(module_export_at(module, pc), "syscall") != 0)
            ptrace(PTRACE_SETREGS, thread.tid, NULL, &tracee->raw);
    }
    if (thread.inner_tid == visit->inspection->caller) {
        visit->caller = tracee;
        thread.blocked_signals = visit->inspection->caller_blocked;
        thread.signal_pending = false;
        if (visit->inspection->caller_context)
            cpu_load_interrupted_wait(&thread, snapshot->memory, visit->inspection->caller_context);
    }
    thread.descriptor = descriptor_describe(visit->live_tid, snapshot->memory, &thread);
    g_array_append_val(snapshot->threads, thread);
}

static pid_t other_tracer(pid_t pid)
{
    g_autofree char *status = procfs_read(pid, "status");
    return status ? (pid_t)strtol(procfs_field(status, "TracerPid"), NULL, 10) : 0;
}

static bool check_access(struct visit *visit, struct snapshot *snapshot)
{
    pid_t pid = snapshot->pid, rival = visit->tracer->refused ? other_tracer(pid) : 0;
    bool denied = visit->tracer->refused && !rival && visit->inspection->fail_if_denied;
    if (!visit->live_tid)
        g_set_error(visit->error, SCOPECHECK_ERROR, ERROR_GONE, "process %d has exited", pid);
    else if (rival && visit->inspection->fail_if_taken)
        g_set_error(visit->error, SCOPECHECK_ERROR, ERROR_FAILED,
                    "process %d is already traced by process %d", pid, rival);
    else if (visit->tracer->hidden || denied)
        g_set_error(visit->error, SCOPECHECK_ERROR, ERROR_DENIED,
                    "not permitted to trace process %d: run as its user or as root; under Yama set "
                    "kernel.yama.ptrace_scope to 0, and in a container add SYS_PTRACE",
                    pid);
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
        if (tracee->hold != HOLD_GONE && read_status(visit, snapshot, tracee))
            g_ptr_array_add(live, tracee);
    }
    if (!check_access(visit, snapshot) ||
        !(snapshot->memory = procfs_memory(visit->live_tid, visit->error)))
        return false;

    snapshot->modules = modules_new(snapshot->memory, visit->live_tid, visit->inspection->earlier);
    snapshot->command = procfs_command(visit->live_tid);
    snapshot->forked = task_flags(snapshot->pid, snapshot->pid) & TASK_FORKED;
    snapshot->timer_signals = process_timers(visit->live_tid, NULL);
    snapshot->kernel_words = find_kernel_words;
    snapshot->source = visit;
    for (guint i = 0; i < live->len; i++)
        add_thread(visit, snapshot, live->pdata[i]);
    return true;
}

static void *inspect(void *argument)
{
    struct visit *visit = argument;
    const struct inspection *inspection = visit->inspection;
    visit->tracer = tracer_new(inspection->pid, inspection->final);
    if (inspection->settle)
        tracer_settle(visit->tracer);
    tracer_stop_all(visit->tracer);

    struct snapshot *snapshot = snapshot_new();
    snapshot->pid = inspection->pid;
    bool filled = fill_snapshot(visit, snapshot);
    if (filled)
        visit->function(snapshot, visit->data);
    if (filled && inspection->final) {
        if (visit->caller)
            tracee_release(visit->caller);
        tracer_await_exit(visit->tracer);
    }
    tracer_free(visit->tracer);
    snapshot_free(snapshot);
    return filled ? visit : NULL;
}

/* A thread that never stopped cannot be detached, but the kernel lets go of all that a tracer holds
 * when the tracer ends. So the tracer is a thread of its own. */
bool process_inspect(const struct inspection *inspection,
                     void (*function)(struct snapshot *snapshot, void *data), void *data,
                     GError **error)
{
    g_autoptr(GArray) signal_values = g_array_new(FALSE, FALSE, sizeof(struct kernel_word));
    struct visit visit = {inspection, function, data, error, .signal_values = signal_values};
    pthread_t tracer;
    void *result = NULL;
    int failure = pthread_create(&tracer, NULL, inspect, &visit);
    if (failure)
        g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED, "cannot start the tracer thread: %s",
                    g_strerror(failure));
    else
        pthread_join(tracer, &result);
    return result;
}
