#include "analysis/findings/once.h"

#include "analysis/findings/frames.h"
#include "analysis/frames/layers.h"
#include "analysis/glibc/entry_points.h"
#include "analysis/threads/guards.h"
#include "target/symbols/calls.h"
#include "target/symbols/symbols.h"

#include <string.h>

enum { MAX_ANCESTORS = 8 }; /* how many creators back we look */

/* A flag inside an object is once for each such object, not for the process. libstdc++ has one in
 * every future, and runs the whole task of std::async under it. */
static bool is_static(const struct thread_table *threads, uint64_t flag)
{
    const struct mapping *mapping = memory_mapping_at(threads->snapshot->memory, flag);
    return mapping && mapping->writable && modules_at(threads->modules, flag);
}

static bool is_guarded(const struct thread_table *threads, uint64_t pc)
{
    uint64_t variable = 0;
    enum guard guard = guards_around(threads, pc, &variable);
    return guard == GUARD_CXX || (guard == GUARD_GLIB && is_static(threads, variable));
}

/* What makes a call. For the last three, it depends on the flag of each call. */
enum runner { RUNNER_NONE, RUNNER_FOR_PROCESS, RUNNER_PTHREAD, RUNNER_GLIB, RUNNER_RUST };

/* The innermost of its functions, under the names that versions and manglings give it. */
static bool is_rusts_once(const char *function)
{
    return strstr(function, "::once::") &&
           g_regex_match_simple("^<?std[a-z_:]*::Once>?::call(_inner)?(::<.*>)?$", function, 0, 0);
}

static enum runner find_runner(const struct thread_table *threads, uint64_t pc)
{
    const struct module *module = modules_at(threads->modules, pc);
    if (!module || module_is_shim(module))
        return RUNNER_NONE;
    if (module_is_libc_so(module))
        return g_strcmp0(entry_points_name(threads, pc), "pthread_once") == 0 ? RUNNER_PTHREAD
                                                                              : RUNNER_NONE;
    if (module_is_libc(module)) /* the loader, which calls nothing else that could start a thread */
        return RUNNER_FOR_PROCESS;
    const char *function = symbols_function(threads->modules, pc) ?: "";
    if (is_rusts_once(function))
        return RUNNER_RUST;
    if (strcmp(function, "g_once_impl") == 0)
        return RUNNER_GLIB;
    return is_guarded(threads, pc) ? RUNNER_FOR_PROCESS : RUNNER_NONE;
}

/* Many threads come from one call. */
static enum runner runner_at(const struct thread_table *threads, uint64_t pc)
{
    GHashTable *known = modules_table(threads->modules, "once");
    void *answer;
    if (!g_hash_table_lookup_extended(known, (void *)pc, NULL, &answer))
        g_hash_table_insert(known, (void *)pc, answer = GINT_TO_POINTER(find_runner(threads, pc)));
    return GPOINTER_TO_INT(answer);
}

/* Then the tests themselves run under it, and it says nothing of this thread. */
static bool is_under_way(const struct thread_table *threads, const struct call *call)
{
    FOR_EACH (const struct thread_entry, thread, threads->entries)
        for (size_t i = 0; thread->caller && i < thread->trace.count; i++)
            if (thread->trace.calls[i].pc == call->pc && thread->trace.calls[i].sp == call->sp)
                return true;
    return false;
}

/* What a runner keeps in its frame, to reset the flag if the initialiser throws. */
union cleanup {
    struct {
        uint64_t routine, flag;
        int32_t armed;
    } pthread;
    struct {
        uint64_t flag;
        uint32_t poisoned; /* the state to leave it in, which is 1 or 2 by the version */
    } rust;
};

static bool resets_static(const struct thread_table *threads, uint64_t pc,
                          const union cleanup *cleanup)
{
    if (runner_at(threads, pc) == RUNNER_PTHREAD)
        return cleanup->pthread.armed == 1 && is_static(threads, cleanup->pthread.flag) &&
               modules_at(threads->modules, cleanup->pthread.routine) ==
                   modules_at(threads->modules, pc);
    /* Where Rust's is generic, an optimiser builds the flag into it. Any other is a stale word. */
    struct range code = {unwind_function_start(threads->unwinder, pc), pc};
    return (cleanup->rust.poisoned == 1 || cleanup->rust.poisoned == 2) &&
           is_static(threads, cleanup->rust.flag) &&
           calls_take_address(threads->snapshot->memory, code, cleanup->rust.flag);
}

static bool cleans_up_static(const struct thread_table *threads, const struct record *record,
                             const struct trace *created, size_t depth)
{
    const struct call *call = &created->calls[depth];
    uint64_t end = depth + 1 < created->count ? call[1].sp : UINT64_MAX;
    union cleanup cleanup;
    for (uint64_t at = call->sp;
         at < end && ledger_reader_peek_creation(record, threads->snapshot->memory, at, &cleanup,
                                                 sizeof cleanup);
         at += sizeof(uint64_t))
        if (resets_static(threads, call->pc, &cleanup))
            return true;
    return false;
}

/* For a runner whose first argument is the flag. */
static bool was_given_static(const struct thread_table *threads, const struct record *record,
                             const struct trace *created, size_t depth)
{
    struct memory *memory = threads->snapshot->memory;
    uint64_t function = unwind_function_start(threads->unwinder, created->calls[depth].pc);
    struct cpu_place place;
    struct registers registers;
    if (!calls_kept_argument(memory, function, &place) ||
        !ledger_reader_creation_registers(record, memory, threads->unwinder, depth, &registers) ||
        !(registers.known & CPU_BIT(place.number)))
        return false;
    uint64_t flag = registers.value[place.number];
    return (!place.in_memory ||
            ledger_reader_peek_creation(record, memory, flag + place.offset, &flag, sizeof flag)) &&
           is_static(threads, flag);
}

static bool runs_once_for_process(const struct thread_table *threads, const struct record *record,
                                  const struct trace *created, size_t depth)
{
    const struct call *call = &created->calls[depth];
    enum runner runner = runner_at(threads, call->pc);
    if (runner == RUNNER_NONE || is_under_way(threads, call))
        return false;
    if (runner == RUNNER_FOR_PROCESS)
        return true;
    return (runner != RUNNER_PTHREAD && was_given_static(threads, record, created, depth)) ||
           (runner != RUNNER_GLIB && cleans_up_static(threads, record, created, depth));
}

size_t once_depth(const struct thread_table *threads, const struct record *record,
                  const struct trace *created)
{
    for (size_t i = 0; i < created->count; i++)
        if (runs_once_for_process(threads, record, created, i))
            return i + 1;
    return 0;
}

static bool started_by_initialiser(const struct thread_table *threads, const struct record *record)
{
    struct trace trace = thread_table_creation_trace(threads, record);
    size_t depth = once_depth(threads, record, &trace);
    g_free(trace.calls);
    return depth;
}

static const struct record *creator_in_region(const struct thread_table *threads,
                                              const struct record *record)
{
    /* The first thread has no record. */
    if (record->thread.creator > 1)
        FOR_EACH_ELEMENT (const struct record, other, threads->ledger.records)
            if (other->thread.number == record->thread.creator)
                return other->thread.region == record->thread.region ? other : NULL;
    return NULL;
}

bool once_started(const struct thread_table *threads, const struct record *record)
{
    for (int i = 0; record && i < MAX_ANCESTORS; i++, record = creator_in_region(threads, record))
        if (started_by_initialiser(threads, record))
            return true;
    return false;
}

/* If only a flag guards its start, a singleton is known by waiting for work on a global variable.
 * It belongs to the module that has that. */
static size_t depth_by_wait(const struct evidence *evidence, const struct thread_entry *thread,
                            const struct trace *created)
{
    const struct lock *lock = &waits_of(evidence->waits, thread)->lock;
    const struct module *home = modules_at(evidence->threads->modules, lock->address);
    size_t depth = lock->kind == LOCK_NONE && home && !module_is_libc(home) ? created->count : 0;
    while (depth && !range_contains(home->range, created->calls[depth - 1].pc))
        depth--;
    return depth;
}

struct origin once_origin(const struct evidence *evidence, const struct thread_entry *thread,
                          enum verdict verdict, const struct trace *created)
{
    /* A forked child may be one test's own. */
    if (verdict == VERDICT_LIVE || !created->count || evidence->threads->ledger.header.generation ||
        runtimes_creation_of(evidence->runtimes, thread->record))
        return (struct origin){0};
    size_t depth = once_depth(evidence->threads, thread->record, created);
    if (depth)
        return (struct origin){depth - 1, depth};
    return (struct origin){
        .depth = verdict == VERDICT_OUTLIVED ? depth_by_wait(evidence, thread, created) : 0};
}

const struct stack *once_origin_frames(const struct evidence *evidence,
                                       const struct thread_entry *thread,
                                       const struct trace *created, struct origin origin)
{
    if (!origin.depth)
        return NULL;
    const struct stack *sure = frames_of_creation(
        evidence, thread->record, &(struct trace){created->calls, .count = origin.sure});
    const struct stack *all = frames_of_creation(
        evidence, thread->record, &(struct trace){created->calls, .count = origin.depth});
    /* The owner may have been inlined into its first user, so only its own frame is taken. */
    size_t owner = sure->count;
    enum layer nearest = frames_layer(all->frames, all->count);
    while (owner < all->count && frame_layer(&all->frames[owner]) != nearest)
        owner++;
    const struct stack *frames = stack_new(all->frames, MIN(owner + 1, all->count), false);
    stack_unref(sure);
    stack_unref(all);
    return frames;
}
