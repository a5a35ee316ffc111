#include "analysis/waits/futex.h"

#include "analysis/glibc/owners.h"
#include "target/elf/module_bytes.h"
#include "target/futex.h"

#include <signal.h>
#include <string.h>

enum { SIGNAL_CANCEL = 32, SIGNAL_SETXID = 33, LONGEST_ENTRY_POINT = 1024 };

struct classifier {
    struct process *process;
    GHashTable *entry_points; /* the name for each address in the runtime, once known */
    uint64_t signals;         /* that the program catches */
    uint64_t first_blocks;    /* that its first thread cannot take */
    bool cancels, kills, kills_by_id;
    bool hides_cancel_type; /* any thread may have made its cancellation asynchronous */
    bool jumps;             /* a handler may leave by some way other than returning */
};

/* Those that can arrive while a thread sleeps, unlike a fault or glibc's own. */
static uint64_t caught_signals(const struct process *process)
{
    const uint64_t others = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) |
                            SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) |
                            SIGNAL_BIT(SIGNAL_CANCEL) | SIGNAL_BIT(SIGNAL_SETXID);
    return process->snapshot->caught_signals & ~others & ~process->records.ledger.own_signals;
}

bool handlers_can_run(const struct process *process)
{
    uint64_t caught = caught_signals(process);
    FOR_EACH (const struct subject, subject, process->subjects)
        if (!subject->finished && caught & ~subject->thread.blocked_signals)
            return true;
    return false;
}

static bool program_module_imports(const struct process *process, const struct module *module,
                                   const char *name)
{
    return !module->unloaded && !is_runtime_code(process, module->range.start) &&
           module_imports(module, name);
}

bool program_imports(const struct process *process, const char *name)
{
    for (size_t i = 0; i < modules_count(process->modules); i++)
        if (program_module_imports(process, modules_nth(process->modules, i), name))
            return true;
    return false;
}

/* Whether some code may call syscall(SYS_tgkill, ...), as it had to before glibc had tgkill. */
static bool sends_by_syscall(const struct process *process)
{
    static const uint8_t load_number[] = {0xbf, SYS_tgkill, 0, 0, 0}; /* mov $SYS_tgkill, %edi */
    for (size_t i = 0, rest; i < modules_count(process->modules); i++) {
        const struct module *module = modules_nth(process->modules, i);
        if (program_module_imports(process, module, "syscall") &&
            module_bytes_after(module, load_number, sizeof load_number, &rest))
            return true;
    }
    return false;
}

/* These jump to a slow path that has no exported name, and so leave no frame of their own. */
static const char *entry_point_jumping_to(const struct process *process, uint64_t function)
{
    static const char *const names[] = {"sem_wait",           "sem_timedwait",
                                        "sem_clockwait",      "pthread_once",
                                        "pthread_mutex_lock", "pthread_mutex_timedlock"};
    const struct module *libc = process->glibc.libc;
    for (size_t i = 0; libc && function && i < G_N_ELEMENTS(names); i++) {
        uint8_t code[LONGEST_ENTRY_POINT];
        uint64_t start = module_lookup(libc, names[i]);
        if (!memory_peek(process->snapshot->memory, start, code, sizeof code))
            continue;
        for (size_t at = 0; at + CPU_LONGEST_JUMP <= sizeof code; at++)
            if (cpu_jump_target(code + at, start + at) == function &&
                g_strcmp0(module_export_at(libc, start + at), names[i]) == 0)
                return names[i];
    }
    return NULL;
}

static const char *entry_point_at(struct classifier *classifier, uint64_t pc)
{
    const struct process *process = classifier->process;
    const char *name;
    if (g_hash_table_lookup_extended(classifier->entry_points, (void *)pc, NULL, (void **)&name))
        return name;
    name = module_export_at(modules_at(process->modules, pc), pc);
    if (!name)
        name = entry_point_jumping_to(process, unwind_function_start(process->unwinder, pc));
    g_hash_table_insert(classifier->entry_points, (void *)pc, (char *)name);
    return name;
}

/* Also gives the innermost name, which is the primitive's when the C library itself took a lock,
 * and the depth of its frame. */
static const char *find_called(struct classifier *classifier, struct subject *subject,
                               size_t *depth)
{
    const char *innermost = NULL;
    for (size_t i = 0; i < subject->runtime_frames; i++) {
        const char *name = entry_point_at(classifier, subject->trace.calls[i].pc);
        if (!name || g_str_has_prefix(name, "__") || strcmp(name, "clone") == 0)
            continue;
        subject->called = name;
        if (!innermost) {
            innermost = name;
            *depth = i;
        }
    }
    return innermost;
}

static const char *wait_name(const struct process *process, const struct subject *subject,
                             const char *primitive)
{
    long call = subject->thread.syscall;
    const char *called = g_strcmp0(subject->called, "syscall") == 0 ? NULL : subject->called;
    if (subject->finished)
        return "finished";
    if (call == NO_SYSCALL || (subject->caller && call != SYS_futex))
        return "running";
    /* A sleep that was stopped once goes on as restart_syscall. */
    if (call == SYS_clock_nanosleep ||
        (call == SYS_restart_syscall && g_strcmp0(primitive, "clock_nanosleep") == 0))
        return "nanosleep";
    if (call == SYS_futex || call == SYS_restart_syscall)
        return called ? called : "futex";
    return cpu_syscall_name(call) ? cpu_syscall_name(call)
                                  : texts_printf(process->texts, "system call %ld", call);
}

/* A word that no longer holds the expected value means that a wake-up has raced with our stop. */
static bool is_asleep_for_good(const struct process *process, const struct thread *thread)
{
    struct memory *memory = process->snapshot->memory;
    if (!in_untimed_futex_wait(thread) || thread->signal_pending)
        return false;
    const struct mapping *mapping = memory_mapping_at(memory, futex_address(thread));
    if (mapping && mapping->shared)
        return false;
    uint32_t word;
    if (thread->sleeps_on_changed_word)
        return true;
    if (!memory_peek(memory, futex_address(thread), &word, sizeof word))
        return false;
    return futex_inherits_priority(thread) ? word & FUTEX_TID_MASK : word == futex_expected(thread);
}

/* A thread id is no pointer, so whoever can send by id can reach any thread. A number that is
 * passed to syscall() through a wrapper cannot be seen, so in C code that waits on a semaphore any
 * use of syscall() is reason enough to hold back. */
static bool may_be_signalled_by_id(const struct classifier *classifier,
                                   const struct subject *subject, const char *primitive)
{
    const struct trace *trace = &subject->trace;
    if (classifier->kills_by_id || !classifier->signals || g_strcmp0(primitive, "sem_wait") != 0)
        return classifier->kills_by_id;
    uint64_t caller = subject->runtime_frames < trace->count
                          ? trace->calls[subject->runtime_frames].pc
                          : subject->routine;
    const struct module *module = modules_at(classifier->process->modules, caller);
    return module && module_imports(module, "syscall");
}

/* Returns whether a signal that is not aimed at the thread could end its wait. */
static bool find_interruptions(const struct classifier *classifier, struct subject *subject,
                               const char *primitive)
{
    const struct descriptor *descriptor = subject->descriptor;
    struct wait *wait = &subject->wait;
    /* pthread and C11 primitives go back to sleep after a handler; the rest return EINTR. */
    bool pthread =
        wait->kind != WAIT_PLAIN || (primitive && g_str_has_prefix(primitive, "pthread_"));
    bool cancellation_point =
        wait->kind == WAIT_JOIN || (wait->kind == WAIT_PLAIN && subject->runtime_frames &&
                                    g_strcmp0(primitive, "syscall") != 0 &&
                                    !(pthread && !g_str_has_prefix(primitive, "pthread_cond_")));
    uint64_t handled = classifier->signals & ~subject->thread.blocked_signals;
    bool handler_ends_wait = !pthread || (classifier->jumps && wait->kind == WAIT_PLAIN);

    wait->ends_by_handle =
        (classifier->kills && handled && handler_ends_wait) ||
        (classifier->cancels &&
         (!descriptor ||
          (!descriptor->cancel_disabled && (cancellation_point || descriptor->cancel_asynchronous ||
                                            classifier->hides_cancel_type))));
    /* The kernel offers a signal for the process to its first thread before the others. */
    uint64_t received =
        subject->first || may_be_signalled_by_id(classifier, subject, primitive)
            ? UINT64_MAX
            : classifier->first_blocks | classifier->process->snapshot->timer_signals;
    subject->runs_handlers = handled & received;
    return handler_ends_wait && subject->runs_handlers;
}

static void classify(struct classifier *classifier, struct subject *subject)
{
    struct process *process = classifier->process;
    size_t depth = 0;
    const char *primitive = find_called(classifier, subject, &depth);
    subject->wait.address = subject->wait.object = futex_address(&subject->thread);
    if (in_futex_wait(&subject->thread))
        owners_find(process, subject, primitive, depth);
    if (subject->wait.kind == WAIT_JOIN && !subject->called)
        subject->called = "pthread_join";
    subject->wait_name = wait_name(process, subject, primitive);

    if (!is_asleep_for_good(process, &subject->thread))
        return;
    const char *signal = process->snapshot->caught_signals == UINT64_MAX
                             ? "a core does not show whether a signal or a pointer that the kernel "
                               "held could wake it"
                             : "a signal could interrupt its wait";
    if (find_interruptions(classifier, subject, primitive))
        subject->waker = (struct waker){WAKER_SAID, .text = signal};
    else
        subject->candidate = true;
}

void waits_classify(struct process *process)
{
    g_autoptr(GHashTable) entry_points = g_hash_table_new(NULL, NULL);
    struct classifier classifier = {
        .process = process,
        .entry_points = entry_points,
        .signals = caught_signals(process),
        .first_blocks = UINT64_MAX,
        /* glibc installs this handler at the first cancellation, however it was called. */
        .cancels = process->snapshot->caught_signals & SIGNAL_BIT(SIGNAL_CANCEL) ||
                   program_imports(process, "pthread_cancel"),
    };
    if (process->snapshot->caught_signals == UINT64_MAX) /* unknown, as in a core */
        classifier.cancels = program_imports(process, "pthread_cancel");
    const struct glibc_layout *layout = process->glibc.layout;
    classifier.hides_cancel_type =
        layout && layout->may_hide_cancel_type && program_imports(process, "pthread_setcanceltype");
    if (classifier.signals) {
        static const char *const jumps[] = {"pthread_exit", "thrd_exit",  "longjmp",
                                            "_longjmp",     "siglongjmp", "__longjmp_chk",
                                            "setcontext"};
        for (size_t i = 0; !classifier.jumps && i < G_N_ELEMENTS(jumps); i++)
            classifier.jumps = program_imports(process, jumps[i]);
        classifier.kills_by_id = program_imports(process, "tgkill") || sends_by_syscall(process);
        classifier.kills = program_imports(process, "pthread_kill") ||
                           program_imports(process, "pthread_sigqueue");
    }
    FOR_EACH (const struct subject, subject, process->subjects)
        if (subject->first)
            classifier.first_blocks = subject->thread.blocked_signals;
    FOR_EACH (struct subject, subject, process->subjects)
        classify(&classifier, subject);
}
