#include "analysis/proof/proof.h"

#include "analysis/glibc/heap.h"
#include "analysis/glibc/jumps.h"
#include "analysis/proof/causes.h"
#include "analysis/reach/disguises.h"
#include "analysis/reach/reach.h"
#include "analysis/reach/stacks.h"
#include "analysis/runtimes/libscope/task_waits.h"
#include "analysis/waits/futex.h"

/* A candidate. */
struct sleeper {
    struct subject *subject;
    struct waker by_wait,
        by_handle;    /* what reaches the block that it waits in, and its pthread_t */
    guint tasks_seen; /* how many of its scope's first tasks are known to be able to run */
};

struct proof {
    struct process *process;
    GArray *sleepers;
    GHashTable *behind;     /* for each thread, the sleepers that need it to run first */
    GHashTable *watchers;   /* for each block's start, the sleepers that reaching it concerns */
    GQueue runnable;        /* threads whose consequences are still to be drawn */
    size_t stuck, hopeless; /* how many sleepers cannot run yet, and how many never will */

    GArray *areas;
    struct heap heap;
    struct reach *reach;
    GHashTable *jumps; /* for each thread, the saved contexts in its memory; for NULL, the rest */
};

static GHashTable *lists_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

static void lists_add(GHashTable *lists, const void *key, void *item)
{
    GPtrArray *list = g_hash_table_lookup(lists, key);
    if (!list)
        g_hash_table_insert(lists, (void *)key, list = g_ptr_array_new());
    g_ptr_array_add(list, item);
}

static bool all_tasks_run(struct sleeper *sleeper)
{
    const GPtrArray *tasks = sleeper->subject->wait.tasks;
    while (sleeper->tasks_seen < tasks->len &&
           ((const struct task *)tasks->pdata[sleeper->tasks_seen])->thread->can_run)
        sleeper->tasks_seen++;
    return sleeper->tasks_seen == tasks->len;
}

/* The rule at the heart of it all. */
static void reconsider(struct proof *proof, struct sleeper *sleeper)
{
    struct subject *subject = sleeper->subject;
    const struct wait *wait = &subject->wait;
    bool owner_runs = wait->tasks ? all_tasks_run(sleeper)
                                  : !wait->lost_owner && (!wait->owner || wait->owner->can_run);
    if (subject->can_run)
        return;
    if (owner_runs && wait->kind == WAIT_JOIN)
        subject->waker =
            (struct waker){WAKER_SAID, .text = "the thread that it joins can still run"};
    else if (owner_runs && wait->kind == WAIT_SCOPE)
        subject->waker = (struct waker){WAKER_SAID, .text = "its scope's tasks can still run"};
    else if (owner_runs && sleeper->by_wait.kind)
        subject->waker = sleeper->by_wait;
    else if (wait->ends_by_handle && sleeper->by_handle.kind)
        subject->waker = sleeper->by_handle;
    else
        return;
    subject->can_run = true;
    proof->stuck--;
    g_queue_push_tail(&proof->runnable, subject);
}

static bool on_reached(struct block block, const struct waker *root, void *data)
{
    struct proof *proof = data;
    const GPtrArray *watchers = g_hash_table_lookup(proof->watchers, (void *)block.start);
    FOR_EACH (struct sleeper, sleeper, watchers) {
        bool handle = block.area->kind == AREA_DESCRIPTOR;
        struct waker *waker = handle ? &sleeper->by_handle : &sleeper->by_wait;
        *waker = *root;
        waker->by_handle = handle;
        reconsider(proof, sleeper);
    }
    return proof->stuck > proof->hopeless;
}

/* Returns whether any code can run at all; if none can, no pointer matters. */
static bool restart(struct proof *proof)
{
    g_queue_clear(&proof->runnable);
    proof->stuck = proof->sleepers->len;
    FOR_EACH (struct subject, subject, proof->process->subjects) {
        subject->can_run = !subject->finished && !subject->candidate && !subject->inert;
        if (subject->can_run)
            g_queue_push_tail(&proof->runnable, subject);
    }
    FOR_EACH_ELEMENT (struct sleeper, sleeper, proof->sleepers)
        *sleeper = (struct sleeper){.subject = sleeper->subject};
    if (!proof->runnable.length && !handlers_can_run(proof->process))
        return false;
    FOR_EACH (struct subject, subject, proof->process->subjects)
        if (subject->inert) {
            subject->can_run = true;
            g_queue_push_tail(&proof->runnable, subject);
        }
    return true;
}

static void reach_from_jumps(struct proof *proof, const struct subject *holder)
{
    const struct waker root = {WAKER_KERNEL, .text = "a context that setjmp has saved"};
    const GPtrArray *jumps = g_hash_table_lookup(proof->jumps, holder);
    if (!jumps)
        return;
    FOR_EACH (const struct jump, jump, jumps) {
        reach_from_word(proof->reach, jump->stack_pointer, root);
        reach_from_word(proof->reach, jump->frame_pointer, root);
    }
}

/* The fixed point. Each thread joins the queue once, so it takes linear time. */
static void propagate(struct proof *proof)
{
    FOR_EACH_ELEMENT (struct sleeper, sleeper, proof->sleepers)
        reconsider(proof, sleeper);
    for (struct subject *subject; (subject = g_queue_pop_head(&proof->runnable));) {
        const GPtrArray *behind = g_hash_table_lookup(proof->behind, subject);
        for (guint i = 0; behind && i < behind->len; i++)
            reconsider(proof, behind->pdata[i]);
        if (proof->reach && proof->stuck > proof->hopeless) {
            reach_from_thread(proof->reach, subject);
            reach_from_jumps(proof, subject);
        }
    }
}

static bool is_unmapped(const struct proof *proof, uint64_t address)
{
    return !memory_mapping_at(proof->process->snapshot->memory, address);
}

/* Ownership alone: anything that exists counts as reachable, for the reason given. */
static void solve_by_ownership(struct proof *proof, const char *why)
{
    struct waker anything = {WAKER_SAID, .text = why};
    if (restart(proof))
        FOR_EACH_ELEMENT (struct sleeper, sleeper, proof->sleepers) {
            sleeper->by_handle = anything;
            if (!is_unmapped(proof, sleeper->subject->wait.address))
                sleeper->by_wait = anything;
        }
    propagate(proof);
}

static const struct waker in_global = {WAKER_SAID, .text = "it waits on a global variable"};
static const struct waker in_unknown = {
    WAKER_SAID, .text = "it waits in memory that is neither a stack nor a block of glibc's malloc"};

/* Grants the waits that lie in roots. Before the index, memory in no area may yet prove to be a
 * big chunk, unless malloc is not glibc's. */
static void grant_roots(struct proof *proof, bool surveyed)
{
    FOR_EACH_ELEMENT (struct sleeper, sleeper, proof->sleepers) {
        const struct subject *subject = sleeper->subject;
        uint64_t address = subject->wait.address;
        const struct module *module = modules_at(proof->process->modules, address);
        const struct area *area = area_at(proof->areas, address);
        if (module && !module->unloaded)
            sleeper->by_wait = in_global;
        else if (subject->wait.ends_by_interrupt)
            sleeper->by_wait = (struct waker){WAKER_SAID, .text = "its scope can be interrupted"};
        else if (!is_unmapped(proof, address) &&
                 (area ? area->kind == AREA_IGNORED || area->kind == AREA_DESCRIPTOR
                       : surveyed || proof->heap.foreign))
            sleeper->by_wait = in_unknown;

        area = subject->descriptor ? area_at(proof->areas, subject->descriptor->address) : NULL;
        if (!area || area->kind != AREA_DESCRIPTOR)
            sleeper->by_handle =
                (struct waker){WAKER_SAID, .text = "it may be cancelled or signalled"};
    }
}

static void watch(struct proof *proof, GArray *watched, struct sleeper *sleeper, struct block block)
{
    if (block.area && !block_has(block, MARK_FREE)) {
        lists_add(proof->watchers, (void *)block.start, sleeper);
        g_array_append_val(watched, block);
    }
}

static GArray *watch_sleepers(struct proof *proof)
{
    GArray *watched = g_array_new(FALSE, FALSE, sizeof(struct block));
    FOR_EACH_ELEMENT (struct sleeper, sleeper, proof->sleepers) {
        const struct subject *subject = sleeper->subject;
        const struct wait *wait = &subject->wait;
        if (!sleeper->by_wait.kind && wait->kind != WAIT_JOIN && wait->kind != WAIT_SCOPE)
            watch(proof, watched, sleeper, block_at(proof->areas, wait->address));
        if (!sleeper->by_handle.kind && wait->ends_by_handle)
            watch(proof, watched, sleeper, block_at(proof->areas, subject->descriptor->address));
    }
    return watched;
}

static void mark_from_roots(struct proof *proof, const GArray *kernel_words)
{
    reach_from_globals(proof->reach);
    reach_from_jumps(proof, NULL);
    FOR_EACH_ELEMENT (const struct kernel_word, word, kernel_words)
        reach_from_word(proof->reach, word->value,
                        (struct waker){WAKER_KERNEL, .text = word->holder});
    FOR_EACH_ELEMENT (const struct area, area, proof->areas)
        if (area->kind == AREA_TLS && area->thread->runs_handlers)
            reach_from_word(
                proof->reach, area->range.start,
                (struct waker){WAKER_KERNEL, .text = "a signal handler's thread-local storage"});
    /* The ledger is no root, but it has the only copy of a thread's argument until that starts. */
    FOR_EACH_ELEMENT (const struct record, record, proof->process->records.threads)
        if (!record->inherited && record->thread.state == LEDGER_STARTING)
            reach_from_word(proof->reach, record->thread.argument,
                            (struct waker){WAKER_KERNEL, .text = "a new thread's argument"});
    FOR_EACH (const struct subject, subject, proof->process->subjects)
        for (const struct task *task = subject->libscope.task; task; task = task->outer)
            reach_from_word(proof->reach, task_waits_callback(task),
                            (struct waker){WAKER_KERNEL, .text = "a scope's cancel callback"});
}

/* Returns NULL, or why some memory or some saved context is unknown. */
static const char *survey_with_jumps(struct proof *proof, struct page_index *index, GArray *jumps)
{
    const struct process *process = proof->process;
    struct memory *memory = process->snapshot->memory;
    if (!jumps_are_possible(process))
        return page_index_build(index, memory, proof->areas, 0);
    /* Revived frames may hold contexts that lead deeper still. One step at a time could take a
     * survey for each of them. */
    for (bool whole = false;; whole = true) {
        const char *obstacle =
            page_index_build(index, memory, proof->areas, process->glibc.pointer_guard);
        if (!obstacle && !jumps_find(process, index, jumps))
            obstacle = "the contexts that setjmp saves cannot be read";
        if (obstacle || !jumps_revive_frames(process, jumps, proof->areas, whole))
            return obstacle;
        page_index_clear(index);
    }
}

static void sort_jumps(struct proof *proof, GArray *jumps)
{
    FOR_EACH_ELEMENT (struct jump, jump, jumps) {
        struct block block = block_at(proof->areas, jump->address);
        if (!block.area)
            lists_add(proof->jumps, NULL, jump);
        else if (block.area->kind != AREA_DEAD_STACK && !block_has(block, MARK_FREE))
            lists_add(proof->jumps, block.area->thread, jump);
    }
}

/* Returns NULL, or why reachability cannot be decided. */
static const char *solve_by_marking(struct proof *proof)
{
    struct process *process = proof->process;
    const struct snapshot *snapshot = process->snapshot;
    g_autoptr(GArray) kernel_words = g_array_new(FALSE, FALSE, sizeof(struct kernel_word));
    struct page_index index = {0};
    g_autoptr(GArray) jumps = g_array_new(FALSE, FALSE, sizeof(struct jump));
    const char *obstacle =
        disguises_find(process->modules) ?: snapshot->kernel_words(snapshot, kernel_words);
    if (!obstacle && program_imports(process, "msgsnd"))
        obstacle = "a System V message queue may hold pointers that cannot be read";
    if (!obstacle)
        obstacle = survey_with_jumps(proof, &index, jumps);
    if (!obstacle) {
        heap_finish(&proof->heap, process, &index, proof->areas);
        task_waits_mark_opaque(process, proof->areas);
        sort_jumps(proof, jumps);
        restart(proof);
        grant_roots(proof, true);
        g_autoptr(GArray) watched = watch_sleepers(proof);
        proof->reach = reach_new(process, &index, proof->areas, watched, on_reached, proof);
        mark_from_roots(proof, kernel_words);
        propagate(proof);
        g_clear_pointer(&proof->reach, reach_free);
    }
    page_index_clear(&index);

    FOR_EACH (const struct subject, subject, process->subjects)
        if (!obstacle && subject->can_run && subject->thread.registers.known != CPU_ALL_KNOWN &&
            proof->stuck > proof->hopeless)
            obstacle =
                texts_printf(process->texts,
                             "stopping a thread in %s would have disturbed it, so its registers "
                             "are unknown",
                             subject->wait_name);
    return obstacle;
}

static bool divide_memory(struct proof *proof)
{
    struct process *process = proof->process;
    const struct records *records = &process->records;
    heap_add_areas(&proof->heap, process, proof->areas);
    stacks_add_areas(process, proof->areas);
    if (!process->glibc.known)
        note_limit(process, "glibc's lists of threads cannot be read");
    task_waits_add_areas(process, proof->areas);
    if (records->shim)
        areas_add(proof->areas, (struct area){records->shim->range, AREA_IGNORED, .unread = true});
    FOR_EACH_ELEMENT (const struct range, arena, records->arenas)
        areas_add(proof->areas, (struct area){*arena, AREA_IGNORED, .unread = true});
    return areas_sort(proof->areas);
}

static const char *why_layout_is_unknown(const struct process *process)
{
    const struct glibc *glibc = &process->glibc;
    if (!glibc->libc)
        return "it has not loaded glibc's libc.so.6";
    if (!glibc->version[0])
        return "the version of its glibc cannot be read";
    return texts_printf(
        process->texts,
        "the locks and heap of glibc %s are unknown to this scopecheck, which knows "
        "the releases from 2.%u to 2.%u",
        glibc->version, glibc_layouts[0].first, glibc_layouts[glibc_layout_count - 1].last);
}

/* Reading memory is the slow part, so it is skipped whenever assuming the best and the worst about
 * reachability come to the same thing. Returns whether the areas' blocks are known. */
static bool solve(struct proof *proof)
{
    const struct glibc *glibc = &proof->process->glibc;
    const char *obstacle =
        glibc->layout ? "its stacks and heaps overlap" : why_layout_is_unknown(proof->process);
    bool divided = glibc->layout && divide_memory(proof);
    bool anything_runs = restart(proof);
    solve_by_ownership(proof, "something that can run may refer to what it waits on");
    proof->hopeless = proof->stuck;
    if (!anything_runs)
        return false;

    if (divided) {
        restart(proof);
        grant_roots(proof, false);
        propagate(proof);
        if (proof->stuck == proof->hopeless)
            return false;
        obstacle = solve_by_marking(proof);
    }
    if (obstacle) {
        note_limit(proof->process, obstacle);
        solve_by_ownership(proof, obstacle);
    }
    return !obstacle;
}

void proof_run(struct process *process)
{
    g_autoptr(GArray) sleepers = g_array_new(FALSE, TRUE, sizeof(struct sleeper));
    FOR_EACH (struct subject, subject, process->subjects)
        if (subject->candidate)
            g_array_append_vals(sleepers, &(struct sleeper){.subject = subject}, 1);
    if (!sleepers->len)
        return;
    if (process->snapshot->unsteady) {
        note_limit(process, process->snapshot->unsteady);
        return;
    }

    g_autoptr(GHashTable) behind = lists_new();
    g_autoptr(GHashTable) watchers = lists_new();
    g_autoptr(GHashTable) jumps = lists_new();
    g_autoptr(GArray) areas = areas_new();
    struct proof proof = {process, sleepers, behind, watchers, .areas = areas, .jumps = jumps};
    FOR_EACH_ELEMENT (struct sleeper, sleeper, sleepers) {
        const struct wait *wait = &sleeper->subject->wait;
        if (wait->owner)
            lists_add(behind, wait->owner, sleeper);
        for (guint i = 0; wait->tasks && i < wait->tasks->len; i++)
            lists_add(behind, ((const struct task *)wait->tasks->pdata[i])->thread, sleeper);
    }

    causes_find(process, solve(&proof) ? areas : NULL);
    g_queue_clear(&proof.runnable);
    heap_clear(&proof.heap);
}
