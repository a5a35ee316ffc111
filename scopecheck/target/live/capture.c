#include "target/live/capture.h"

#include "base/error.h"
#include "target/futex.h"
#include "target/proc/fds.h"
#include "target/proc/kernel_words.h"
#include "target/proc/proc_process.h"
#include "target/proc/procfs.h"
#include "target/proc/sharers.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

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
static uint64_t read_signal_queue(struct capture *capture, const struct tracee *tracee,
                                  unsigned queue)
{
    if (capture->inspection->glance) /* only a tracer may read it */
        return 0;
    siginfo_t queued[32];
    struct __ptrace_peeksiginfo_args window = {.flags = queue, .nr = G_N_ELEMENTS(queued)};
    uint64_t signals = 0;
    long count;
    for (; (count = ptrace(PTRACE_PEEKSIGINFO, tracee->thread.tid, &window, queued)) > 0;
         window.off += count)
        for (long i = 0; i < count; i++) {
            struct kernel_word word = {(uintptr_t)queued[i].si_ptr, "a pending signal's value"};
            g_array_append_val(capture->signal_values, word);
            signals |= SIGNAL_BIT(queued[i].si_signo);
        }
    capture->signal_values_missing |= count < 0;
    return count < 0 ? UINT64_MAX : signals;
}

static void note_pending(struct capture *capture, struct tracee *tracee, uint64_t own)
{
    uint64_t delivered = tracee->signal ? SIGNAL_BIT(tracee->signal) : 0;
    uint64_t pending =
        ((own | capture->shared_signals) & ~tracee->thread.blocked_signals) | delivered;
    tracee->thread.pending_signals = pending & ~capture->ignored_signals;
    /* The value of a signal that is being delivered is in neither queue. */
    capture->signal_values_missing |= (delivered & ~capture->ignored_signals) != 0;
}

/* One of these may be pending, if it came while the first thread blocked it. It ends no wait. */
static uint64_t ignored_signals(const char *status, uint64_t caught)
{
    const uint64_t by_default =
        SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH);
    uint64_t ignored;
    return procfs_signals(status, "SigIgn", &ignored) ? ignored | (by_default & ~caught) : 0;
}

static pid_t other_tracer(pid_t tid)
{
    /* The field names the thread that traces. */
    pid_t tracer = proc_thread_status_id(tid, "TracerPid");
    return tracer ? proc_thread_status_id(tracer, "Tgid") : 0;
}

static bool read_status(struct capture *capture, struct snapshot *snapshot, struct tracee *tracee)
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
    /* It has woken since we saw it wait, so that may be the mask of a signal's handler. */
    if (snapshot->moving && in_futex_wait(thread) && *procfs_field(status, "State") == 'R')
        thread->blocked_signals = 0;

    if (!capture->live_tid) {
        capture->live_tid = thread->tid;
        capture->shared_signals = mask_field(snapshot, status, "ShdPnd");
        capture->same_namespace = procfs_has_one_id(status);
        snapshot->inner_pid = innermost_id(status, "NStgid", snapshot->pid);
        if (snapshot->moving && strtol(procfs_field(status, "TracerPid"), NULL, 10) &&
            other_tracer(thread->tid) != getpid())
            capture->tracer->refused = thread->tid;
        snapshot->caught_signals = mask_field(snapshot, status, "SigCgt");
        capture->ignored_signals = ignored_signals(status, snapshot->caught_signals);
        if (capture->shared_signals)
            read_signal_queue(capture, tracee, PTRACE_PEEKSIGINFO_SHARED);
    }
    uint64_t own = mask_field(snapshot, status, "SigPnd");
    if (own)
        read_signal_queue(capture, tracee, 0);
    note_pending(capture, tracee, own);
    return true;
}

/* Quicker than the status file. Not for calls such as ppoll, whose mask ptrace hides. */
static bool ask_sleeper(struct capture *capture, struct tracee *tracee)
{
    struct thread *thread = &tracee->thread;
    if (!capture->same_namespace || !tracee->stat.letter || !in_futex_wait(thread) ||
        ptrace(PTRACE_GETSIGMASK, thread->tid, (void *)sizeof thread->blocked_signals,
               &thread->blocked_signals) != 0)
        return false;
    thread->inner_tid = thread->tid;
    note_pending(capture, tracee, read_signal_queue(capture, tracee, 0));
    return true;
}

static const char *find_kernel_words(const struct snapshot *snapshot, GArray *words)
{
    const struct capture *capture = snapshot->source;
    g_array_append_vals(words, capture->signal_values->data, capture->signal_values->len);
    if (capture->signal_values_missing)
        return "a pending signal may carry a pointer";
    if (capture->vectors_missing)
        return "a thread's vector registers cannot be read";
    return kernel_words_find(capture->live_tid, snapshot->moving, snapshot->memory,
                             capture->tracer->shim_fds, words);
}

static GBytes *read_vector_registers(pid_t tid)
{
    char state[CPU_VECTOR_STATE_SIZE];
    struct iovec buffer = {state, sizeof state};
    /* A CPU without the extended state, as some virtual ones are, has only the basic one. */
    if (ptrace(PTRACE_GETREGSET, tid, (void *)CPU_VECTOR_NOTE, &buffer) != 0 &&
        ((errno != ENODEV && errno != EINVAL) ||
         ptrace(PTRACE_GETREGSET, tid, (void *)NT_FPREGSET, &buffer) != 0))
        return NULL;
    return g_bytes_new(state, buffer.iov_len);
}

/* In a call to the C library, vector registers hold nothing but stale pointers. */
static bool is_in_libc(const struct snapshot *snapshot, uint64_t pc)
{
    const struct module *module = modules_at(snapshot->modules, pc);
    return module && module_is_libc_so(module);
}

/* If the signal handler with this ucontext has interrupted a system call, puts the thread back
 * there. The kernel's frame has gaps, whose stale words would hide leaks. Only a futex wait goes
 * on as a wait. */
static void load_interrupted_call(struct thread *thread, const struct snapshot *snapshot,
                                  uint64_t ucontext)
{
    mcontext_t context;
    if (!memory_peek(snapshot->memory, ucontext + offsetof(ucontext_t, uc_mcontext), &context,
                     sizeof context))
        return;
    struct cpu_state state = cpu_before_signal(&context, thread->thread_pointer);
    uint64_t call = cpu_interrupted_instruction(&context);
    if (!cpu_is_syscall(memory_u32(snapshot->memory, call)))
        return;
    bool waits_on =
        call == cpu_registers(&state).value[CPU_PC] && cpu_call(&state).number == SYS_futex;
    if (waits_on || is_in_libc(snapshot, call)) {
        thread_load(thread, &state);
        thread->syscall = waits_on ? SYS_futex : NO_SYSCALL;
    }
    thread->woken_by_last_signal = !waits_on;
}

/* A thread that has slept on can have lost its children, but has started none. */
static void note_children(const struct snapshot *snapshot, struct tracee *tracee)
{
    struct thread *thread = &tracee->thread;
    if (!(snapshot->caught_signals & SIGNAL_BIT(SIGCHLD)) || !in_futex_wait(thread) ||
        (tracee->unchanged && !thread->may_have_children))
        return;
    g_autoptr(GArray) children = proc_process_children_of_thread(snapshot->pid, thread->tid);
    thread->may_have_children = !children || children->len;
}

static void add_thread(struct capture *capture, struct snapshot *snapshot, struct tracee *tracee)
{
    note_children(snapshot, tracee);
    struct thread thread = tracee->thread;
    if (thread.stack)
        g_bytes_ref(thread.stack);
    if (tracee->hold == HOLD_STOPPED &&
        (thread.syscall == NO_SYSCALL || !is_in_libc(snapshot, thread.registers.value[CPU_PC]))) {
        thread.vector_registers = read_vector_registers(thread.tid);
        capture->vectors_missing |= !thread.vector_registers;
    }
    if (thread.inner_tid == capture->inspection->caller) {
        capture->caller = tracee;
        thread.blocked_signals = capture->inspection->caller_blocked;
        thread.pending_signals = 0;
        if (capture->inspection->caller_context)
            load_interrupted_call(&thread, snapshot, capture->inspection->caller_context);
    }
    g_autofree char *descriptor =
        fds_of_shim(snapshot->modules, &thread) >= 0
            ? NULL
            : fds_describe(capture->live_tid, snapshot->memory, &thread, capture->tracer->shim_fds);
    thread.descriptor = texts_add(memory_texts(snapshot->memory), descriptor);
    thread.name = texts_add(memory_texts(snapshot->memory), tracee->stat.name);
    g_array_append_val(snapshot->threads, thread);
}

void capture_set_lost(const struct capture *capture)
{
    g_set_error(capture->error, SCOPECHECK_ERROR, ERROR_GONE,
                "process %d exited, or called exec, during the check", capture->inspection->pid);
}

static bool check_access(struct capture *capture, struct snapshot *snapshot)
{
    pid_t pid = snapshot->pid,
          rival = capture->tracer->refused ? other_tracer(capture->tracer->refused) : 0;
    bool denied = capture->tracer->refused && !rival && capture->inspection->fail_if_denied;
    if (capture->tracer->blindness)
        g_propagate_error(capture->error, g_steal_pointer(&capture->tracer->blindness));
    else if (!capture->live_tid)
        g_set_error(capture->error, SCOPECHECK_ERROR, ERROR_GONE, "process %d has exited", pid);
    else if (rival == getpid()) /* a thread that we hold has taken the first one's id */
        capture_set_lost(capture);
    else if (rival && capture->inspection->fail_if_taken)
        g_set_error(capture->error, SCOPECHECK_ERROR, ERROR_FAILED,
                    "process %d is already traced by process %d", pid, rival);
    else if (denied)
        g_set_error(capture->error, SCOPECHECK_ERROR, ERROR_DENIED,
                    "not permitted to trace process %d: " HOW_TO_PERMIT, pid);
    else {
        if (capture->tracer->refused)
            snapshot->unsteady = rival ? "a debugger is attached" : "ptrace is not permitted";
        return true;
    }
    return false;
}

bool capture_snapshot(struct capture *capture, struct snapshot *snapshot)
{
    GPtrArray *tracees = capture->tracer->tracees;
    g_autoptr(GPtrArray) live = g_ptr_array_new();
    for (guint i = 0; i < tracees->len; i++) {
        struct tracee *tracee = tracees->pdata[i];
        pid_t tid = tracee->thread.tid;
        if (tracee->hold == HOLD_GONE)
            continue;
        if ((tracee->unchanged && capture->live_tid) || ask_sleeper(capture, tracee) ||
            read_status(capture, snapshot, tracee))
            g_ptr_array_add(live, tracee);
        else if (snapshot->moving && tracer_note_unread(capture->tracer, tid, "status"))
            tracee->hold = HOLD_GONE;
        /* It was not held, and may have started others that we have not seen. */
        else if (tracer_note_unread(capture->tracer, tid, "status"))
            snapshot->unsteady = "a thread ended during the check";
    }
    if (!check_access(capture, snapshot) ||
        !(snapshot->memory = procfs_memory(capture->live_tid, capture->error)))
        return false;

    snapshot->modules =
        modules_new(snapshot->memory, capture->live_tid, capture->inspection->earlier);
    snapshot->command = procfs_command(capture->live_tid);
    struct proc_thread_stat first = proc_thread_stat(snapshot->pid, snapshot->pid);
    snapshot->forked = first.flags & PROC_THREAD_FORKED || first.letter == LETTER_HIDDEN;
    snapshot->exec_id = procfs_exec_id(capture->live_tid);
    snapshot->timer_signals = proc_process_timers(capture->live_tid, NULL);
    snapshot->kernel_words = find_kernel_words;
    snapshot->source = capture;
    tracer_find_shim_fds(capture->tracer, snapshot->modules);
    for (guint i = 0; i < live->len; i++)
        add_thread(capture, snapshot, live->pdata[i]);
    if (!snapshot->unsteady && !snapshot->moving)
        snapshot->unsteady = sharers_find(snapshot, capture->live_tid);
    snapshot->unsteady = snapshot->unsteady ?: sharers_find_parent(snapshot);
    return true;
}
