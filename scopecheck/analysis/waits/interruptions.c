#include "analysis/waits/interruptions.h"

#include "analysis/threads/imports.h"

#include <signal.h>
#include <sys/syscall.h>

/* Those that can arrive while a thread sleeps, unlike a fault, glibc's own or the shim's. */
static uint64_t caught_signals(const struct thread_table *threads)
{
    const uint64_t faults = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) |
                            SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS);
    return threads->snapshot->caught_signals &
           ~(faults | GLIBC_OWN_SIGNALS | threads->ledger.header.own_signals);
}

static struct hidden_wakers read_hidden_wakers(const struct thread_table *threads)
{
    struct hidden_wakers noted;
    return thread_table_read_variable(threads, threads->ledger.shim, WAKERS_SYMBOL, &noted,
                                      sizeof noted)
               ? noted
               : (struct hidden_wakers){0};
}

/* A descriptor's signals go to its owner, which can be a thread. fcntl can also choose a real-time
 * signal for them. */
static uint64_t find_aimed_signals(const struct interruptions *found)
{
    const struct thread_table *threads = found->threads;
    const uint64_t real_time = ~(SIGNAL_BIT(__SIGRTMIN) - 1);
    bool chooses = found->signals & real_time &&
                   (imports_has(threads, "fcntl") || imports_has(threads, "fcntl64"));
    return SIGNAL_BIT(SIGIO) | SIGNAL_BIT(SIGURG) | (chooses ? real_time : 0) |
           threads->snapshot->timer_signals | found->hidden.death_signals;
}

static bool imports_any(const struct thread_table *threads, const char *const *functions)
{
    for (; *functions; functions++)
        if (imports_has(threads, *functions))
            return true;
    return false;
}

struct interruptions interruptions_read(const struct thread_table *threads,
                                        const struct glibc *glibc)
{
    static const char *const jumps[] = {"pthread_exit", "thrd_exit",   "longjmp",
                                        "_longjmp",     "siglongjmp",  "__longjmp_chk",
                                        "setcontext",   "__cxa_throw", NULL};
    /* After BSD's signal() the kernel resumes a wait. Strict ISO C gets System V's instead. */
    static const char *const resuming[] = {"signal", "bsd_signal", "ssignal", NULL};
    static const char *const interrupting[] = {"sigaction", "__sysv_signal", "sysv_signal",
                                               "sigset",    "siginterrupt",  NULL};
    const struct thread_entry *first = thread_table_first(threads);
    struct interruptions found = {
        .threads = threads,
        .cancellation = cancellation_read(threads, glibc),
        .hidden = read_hidden_wakers(threads),
        .signals = caught_signals(threads),
        .first_blocks = first ? first->kernel.blocked_signals : UINT64_MAX,
    };
    FOR_EACH (const struct thread_entry, thread, threads->entries)
        found.has_clones |= !thread->finished && !thread->first && !thread->tcb;
    found.may_catch = !threads->ending && imports_any(threads, interrupting);
    found.may_handle = found.may_catch || (!threads->ending && imports_any(threads, resuming));
    if (!found.signals && !found.may_handle)
        return found;
    found.aimed = find_aimed_signals(&found);
    found.jumps = imports_any(threads, jumps);
    found.first_may_block =
        first && !threads->ending &&
        (imports_has(threads, "pthread_sigmask") || imports_has(threads, "sigprocmask") ||
         imports_has(threads, "pthread_exit"));
    /* Not the obsolete tkill: its number on x86-64 is 200, which much other code loads too. */
    found.kills_by_id = imports_has(threads, "tgkill") ||
                        entry_points_has_raw_call(threads, SYS_tgkill) ||
                        entry_points_has_raw_call(threads, SYS_rt_tgsigqueueinfo);
    found.kills =
        imports_can_find(threads, "pthread_kill") || imports_can_find(threads, "pthread_sigqueue");
    return found;
}

bool interruptions_can_run_handlers(const struct interruptions *interruptions)
{
    FOR_EACH (const struct thread_entry, thread, interruptions->threads->entries)
        if (!thread->finished && interruptions->signals & ~thread->kernel.blocked_signals)
            return true;
    return false;
}

/* A thread id is no pointer, so whoever can send by id can reach any thread. A number that is
 * passed to syscall() through a wrapper cannot be seen, so in C code that waits on a semaphore any
 * use of syscall() is reason enough to hold back. So is prctl, if no shim has seen whether the
 * thread asked for a signal at the death of the parent. */
static bool may_be_signalled_by_id(const struct interruptions *interruptions,
                                   const struct thread_entry *thread, const char *primitive)
{
    const struct trace *trace = &thread->trace;
    if (interruptions->kills_by_id || !interruptions->signals ||
        g_strcmp0(primitive, "sem_wait") != 0)
        return interruptions->kills_by_id;
    uint64_t caller = thread->system_frames < trace->count ? trace->calls[thread->system_frames].pc
                                                           : thread->routine;
    const struct module *module = modules_at(interruptions->threads->modules, caller);
    return module && (module_imports(module, "syscall") ||
                      (!interruptions->hidden.watched && module_imports(module, "prctl")));
}

struct exposure interruptions_of(const struct interruptions *interruptions,
                                 const struct thread_entry *thread, const char *primitive,
                                 const struct wait *wait)
{
    bool plain = wait_is_plain(wait);
    /* pthread and C11 primitives go back to sleep after a handler; the rest return EINTR. */
    bool resumes = primitive && g_str_has_prefix(primitive, "pthread_");
    bool handler_ends_wait = plain && (!resumes || interruptions->jumps);
    bool at_cancellation_point =
        wait->lock.kind == LOCK_JOIN || (plain && cancellation_is_point(thread, primitive));

    uint64_t handled = interruptions->signals & ~thread->kernel.blocked_signals;
    /* The kernel offers a signal for the process to its first thread before the others. But
     * SIGCHLD it offers first to the thread that started the child. */
    uint64_t received = thread->first || may_be_signalled_by_id(interruptions, thread, primitive)
                            ? UINT64_MAX
                            : interruptions->first_blocks | interruptions->aimed |
                                  (thread->kernel.may_have_children ? SIGNAL_BIT(SIGCHLD) : 0) |
                                  thread->kernel.pending_signals;
    /* The code around other waits goes back to sleep. */
    bool gives_up = plain && g_strcmp0(primitive, "sem_wait") == 0;
    const uint64_t uncatchable = SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP) | GLIBC_OWN_SIGNALS;
    bool takes_signals = ~(thread->kernel.blocked_signals | uncatchable);
    bool handled_later =
        takes_signals && ((gives_up && interruptions->may_catch) ||
                          (plain && interruptions->jumps && interruptions->may_handle));
    bool handles_aimed = (interruptions->kills || interruptions->kills_by_id) &&
                         (handled || (interruptions->may_handle && takes_signals));
    return (struct exposure){
        .runs_handlers = handled & received || handles_aimed,
        .to_any_signal = handler_ends_wait && handled & received,
        .once_first_blocks = gives_up && handled && interruptions->first_may_block,
        .once_caught = handled_later && interruptions->kills_by_id,
        .to_handle =
            (interruptions->kills && (handled || handled_later) && handler_ends_wait) ||
            cancellation_ends_wait(interruptions->cancellation, thread, at_cancellation_point),
    };
}
