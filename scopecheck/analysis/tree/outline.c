#include "analysis/tree/outline.h"

#include "abi/channel.h"
#include "abi/closes.h"
#include "analysis/glibc/entry_points.h"
#include "analysis/threads/imports.h"
#include "analysis/waits/waits.h"
#include "target/futex.h"
#include "target/proc/fds.h"

#include <sys/syscall.h>

static const char *const alarm_setters[] = {"alarm", "ualarm", "setitimer", NULL};

static void free_futex(void *pointer)
{
    g_ptr_array_unref(((struct futex_outline *)pointer)->ways);
    g_free(pointer);
}

static struct futex_outline *new_futex(struct futex_outline futex)
{
    futex.ways = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    return g_memdup2(&futex, sizeof futex);
}

static GArray *add_way(struct futex_outline *futex)
{
    GArray *needs = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_ptr_array_add(futex->ways, needs);
    return needs;
}

static void add_need(GArray *needs, pid_t need)
{
    g_array_append_val(needs, need);
}

static struct futex_outline *outline_futex(const struct wait *wait, bool by_signal)
{
    const struct lock *lock = &wait->lock;
    struct futex_outline *futex = new_futex((struct futex_outline){
        .by_signal = by_signal,
        .retries = lock->retries,
        .for_lock = lock->kind != LOCK_NONE && lock->kind != LOCK_JOIN,
        .delays_exit = lock->delays_exit,
        .likely_holder = lock->likely_owner ? lock->likely_owner->kernel.tid : 0,
        .holder = lock->lost_owner          ? HOLDER_LOST
                  : lock->likely_lost_owner ? HOLDER_LIKELY_LOST
                                            : HOLDER_PRESENT,
    });
    FOR_EACH_ELEMENT (const struct way, way, wait->ways) {
        GArray *needs = add_way(futex);
        FOR_EACH_ELEMENT (const struct need, need, way->needs)
            add_need(needs, need->kind == NEED_THREAD  ? need->thread->kernel.tid
                            : need->kind == NEED_BLOCK ? OUTLINE_ANY_CODE
                                                       : OUTLINE_CANCELLER);
    }
    if (by_signal)
        add_need(add_way(futex), OUTLINE_CANCELLER);
    return futex;
}

/* Only the process's own code can give work to a runtime's idle thread. */
static struct futex_outline *outline_idle_thread(void)
{
    struct futex_outline *futex = new_futex((struct futex_outline){.holder = HOLDER_PRESENT});
    add_need(add_way(futex), OUTLINE_ANY_CODE);
    return futex;
}

/* exit never returns, so an address inside it cannot be left over from an earlier call. Looking for
 * one needs no registers, without which a stack may not unwind that far. */
static bool is_in_exit(const struct thread_table *threads, const struct thread_entry *thread)
{
    enum { DEEPEST = 1 << 20, LONGEST_EXIT = 64 };
    struct memory *memory = threads->snapshot->memory;
    uint64_t start = threads->libc ? module_lookup(threads->libc, "exit") : 0;
    uint64_t top = thread->kernel.registers.value[CPU_SP], word;
    for (uint64_t at = top;
         start && at - top < DEEPEST && memory_peek(memory, at, &word, sizeof word);
         at += sizeof word)
        if (word - start - 1 < LONGEST_EXIT &&
            g_strcmp0(module_export_at(threads->libc, word - 1), "exit") == 0)
            return true;
    return false;
}

/* No program awaits its end at a barrier, whether the C library's or OpenMP's. */
static bool is_at_barrier(const struct thread_table *threads, const struct thread_entry *thread,
                          const struct wait *wait)
{
    const struct module *module =
        modules_at(threads->modules, thread->kernel.registers.value[CPU_PC]);
    return g_str_equal(wait->name, "pthread_barrier_wait") ||
           (module && g_str_has_prefix(module->soname, "libgomp"));
}

static bool is_parked(const struct thread_table *threads, const struct waits *waits)
{
    const struct thread_entry *first = thread_table_first(threads);
    const struct wait *wait = first ? waits_of(waits, first) : NULL;
    return wait && wait->ways && wait->lock.kind == LOCK_NONE && !wait->awaited &&
           !g_str_has_suffix(wait->name, "_destroy") && !is_at_barrier(threads, first, wait) &&
           !is_in_exit(threads, first);
}

/* As Python's ctypes and Ruby's Fiddle do. They look in the C library itself, and miss the shim. */
static bool calls_by_name(const struct thread_table *threads)
{
    for (size_t i = 0; i < modules_count(threads->modules); i++) {
        const struct module *module = modules_nth(threads->modules, i);
        if (imports_has_in(threads, module, "ffi_call") && imports_has_in(threads, module, "dlsym"))
            return true;
    }
    return false;
}

static bool sets_alarm_by_number(const struct thread_table *threads)
{
    return entry_points_has_raw_call(threads, SYS_setitimer) ||
           (CPU_SYS_ALARM >= 0 && entry_points_has_raw_call(threads, (uint16_t)CPU_SYS_ALARM));
}

static bool may_set_alarm_unseen(const struct thread_table *threads)
{
    return calls_by_name(threads) || imports_bypass_shim(threads, alarm_setters) ||
           (imports_bypass_shim(threads, (const char *const[]){"syscall", NULL}) &&
            sets_alarm_by_number(threads));
}

static int64_t read_alarm(const struct thread_table *threads)
{
    int64_t due;
    if (!thread_table_read_variable(threads, threads->ledger.shim, CHANNEL_ALARM_SYMBOL, &due,
                                    sizeof due))
        return -1;
    bool is_set = due > g_get_monotonic_time() - G_USEC_PER_SEC;
    return is_set || !may_set_alarm_unseen(threads) ? due : -1;
}

static bool uses_kernel_aio(const struct memory *memory)
{
    FOR_EACH_ELEMENT (const struct mapping, mapping, memory_mappings(memory))
        if (g_str_has_prefix(mapping->path, "/[aio]"))
            return true;
    return false;
}

/* Imports say nothing of a program that has the C library linked in, or starts without it. Nor do
 * they of Go, which makes its own system calls even beside C. */
static bool makes_own_calls(const struct thread_table *threads)
{
    for (size_t i = 0; i < modules_count(threads->modules); i++)
        if (module_lookup(modules_nth(threads->modules, i), "_cgo_topofstack"))
            return true;
    return !threads->libc || !module_is_libc_so(threads->libc) ||
           !imports_has(threads, "__libc_start_main");
}

static bool may_call(const struct thread_table *threads, const char *const *functions)
{
    bool may = makes_own_calls(threads);
    for (; *functions && !may; functions++)
        may = imports_has(threads, *functions);
    return may;
}

#define MAY_CALL(threads, ...) may_call(threads, (const char *const[]){__VA_ARGS__, NULL})

/* Other than through the functions that it imports for that. */
static bool may_set_alarm_indirectly(const struct thread_table *threads)
{
    return calls_by_name(threads) || sets_alarm_by_number(threads);
}

static bool may_have_closed_under_waiter(const struct thread_table *threads)
{
    bool alone = false;
    thread_table_read_variable(threads, threads->libc, "__libc_single_threaded", &alone,
                               sizeof alone);
    return (!alone || threads->entries->len > 1) &&
           MAY_CALL(threads, "close", "fclose", "pclose", "closefrom", "close_range", "dup2",
                    "dup3", "syscall", "setsockopt");
}

/* A thread cannot have been waiting if it did the closing itself, or was started afterwards. */
static bool may_have_waited_at(const struct close_note *note, const struct thread_table *threads,
                               const struct thread_entry *thread)
{
    uint64_t number = thread_entry_number(thread);
    return note->newest_thread && note->generation == threads->ledger.header.generation &&
           (!number || (number != note->closer && number <= note->newest_thread));
}

/* Only a call on one descriptor holds on to its file: poll looks each number up again. */
static GHashTable *find_maybe_stale(const struct thread_table *threads)
{
    GHashTable *tids = g_hash_table_new(NULL, NULL);
    if (!may_have_closed_under_waiter(threads))
        return tids;
    struct close_note notes[CLOSES_SLOTS];
    bool noted =
        threads->ledger.current && thread_table_read_variable(threads, threads->ledger.shim,
                                                              CLOSES_SYMBOL, notes, sizeof notes);
    FOR_EACH (const struct thread_entry, thread, threads->entries) {
        int fd = fds_awaited(&thread->kernel);
        if (fd >= 0 && (!noted || may_have_waited_at(&notes[fd % CLOSES_SLOTS], threads, thread)))
            g_hash_table_add(tids, GINT_TO_POINTER(thread->kernel.tid));
    }
    return tids;
}

static void outline_waits(struct outline *outline, const struct thread_table *threads,
                          const struct waits *waits, const struct waits *unsignalled)
{
    FOR_EACH (const struct thread_entry, thread, threads->entries) {
        const struct wait *wait = waits_of(waits, thread);
        bool by_signal = !wait->ways;
        wait = by_signal ? waits_of(unsignalled, thread) : wait;
        if (wait->ways)
            g_hash_table_insert(outline->futexes, GINT_TO_POINTER(thread->kernel.tid),
                                outline_futex(wait, by_signal));
        else if (wait->idle && in_untimed_futex_wait(&thread->kernel))
            g_hash_table_insert(outline->futexes, GINT_TO_POINTER(thread->kernel.tid),
                                outline_idle_thread());
    }
    outline->runs_handlers = waits->handlers_can_run;
    outline->is_parked = is_parked(threads, unsignalled);
}

struct outline *outline_new(const struct snapshot *snapshot, bool forked)
{
    struct snapshot view = *snapshot;
    struct glibc glibc;
    glibc_read(&glibc, &view);
    struct thread_table *threads = thread_table_new(&view, &glibc.tcbs, (struct caller){0});
    struct runtimes *runtimes = runtimes_detect(threads);

    /* A wait that a signal could end has no ways. So they are found again, as if none could come.
     */
    struct waits *waits = waits_classify(threads, &glibc, runtimes);
    view.caught_signals = 0;
    struct waits *unsignalled =
        waits->handlers_can_run ? waits_classify(threads, &glibc, runtimes) : NULL;

    bool does_anything = MAY_CALL(
        threads, "syscall", "system", "popen", "posix_spawn", "posix_spawnp", "pidfd_spawn",
        "pidfd_spawnp", "execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe",
        "fexecve", "execveat", "wordexp", "ptrace", "pidfd_getfd", "dlsym", "dlvsym");
    int64_t alarm = read_alarm(threads);
    struct outline *outline = g_new(struct outline, 1);
    *outline = (struct outline){
        .futexes = g_hash_table_new_full(NULL, NULL, NULL, free_futex),
        .maybe_stale = find_maybe_stale(threads),
        .sets_socket_options = MAY_CALL(threads, "setsockopt", "syscall", "dlopen", "dlsym"),
        .sets_alarm = may_call(threads, alarm_setters),
        /* An alarm lasts across exec, but not across fork. */
        .began_without_alarm = alarm < 0 && forked && !may_set_alarm_indirectly(threads),
        .does_anything = does_anything,
        .kills = does_anything ||
                 MAY_CALL(threads, "kill", "killpg", "sigqueue", "tgkill", "pidfd_send_signal"),
        .opens_files =
            does_anything || MAY_CALL(threads, "open", "open64", "__open_2", "__open64_2", "openat",
                                      "openat64", "__openat_2", "__openat64_2", "fopen", "fopen64",
                                      "freopen", "freopen64", "creat", "creat64"),
        .calls_prctl = MAY_CALL(threads, "prctl"),
        .traces = MAY_CALL(threads, "ptrace"),
        .uses_kernel_aio = uses_kernel_aio(snapshot->memory),
        .caught_signals = snapshot->caught_signals,
        .timer_signals = snapshot->timer_signals,
        .alarm = alarm,
    };
    if (!snapshot->unsteady)
        outline_waits(outline, threads, waits, unsignalled ?: waits);
    else
        outline->runs_handlers = true;

    waits_free(unsignalled);
    waits_free(waits);
    runtimes_free(runtimes);
    thread_table_release(threads);
    thread_table_free(threads);
    glibc_clear(&glibc);
    return outline;
}

void outline_free(struct outline *outline)
{
    if (!outline)
        return;
    g_hash_table_unref(outline->futexes);
    g_hash_table_unref(outline->maybe_stale);
    g_free(outline);
}
