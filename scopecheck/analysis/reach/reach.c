#include "analysis/reach/reach.h"

#include "analysis/reach/backward_search.h"
#include "analysis/reach/pointer_cache.h"
#include "analysis/reach/stacks.h"

#include <string.h>

/* A parallel read covers about this many pages of a run in the time that reading one by itself
 * takes. */
enum { PAGES_A_READ = 16 };

struct reach {
    const struct process *process;
    const struct page_index *index;
    GArray *areas;
    GHashTable *thread_areas; /* for each subject, a GPtrArray of its own */
    const GArray *watched;
    GArray *relevant; /* NULL if any block may be */
    reach_listener *listener;
    void *data;
    bool done;

    struct waker root;
    /* Addresses of blocks, or of heap pages with pending chunks, to be read. Taking a page's chunks
     * together and in turn keeps the reads few even when the pointers jump about. */
    GQueue queue;
    struct area *recent_area;
    const struct run *recent_run;
    const struct page *recent_page;
    size_t pages_read;
    struct pointer_cache *cache; /* NULL until it would repay its cost */
};

struct reach *reach_new(const struct process *process, const struct page_index *index,
                        GArray *areas, const GArray *watched, reach_listener *listener, void *data)
{
    struct reach *reach = g_new(struct reach, 1);
    *reach = (struct reach){process,     index, areas, .watched = watched, .listener = listener,
                            .data = data};
    reach->thread_areas =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    FOR_EACH_ELEMENT (struct area, area, areas) {
        if (!area->thread || area->kind == AREA_DEAD_STACK ||
            (area->kind == AREA_STACK && area->thread->inert))
            continue;
        GPtrArray *own = g_hash_table_lookup(reach->thread_areas, area->thread);
        if (!own)
            g_hash_table_insert(reach->thread_areas, area->thread, own = g_ptr_array_new());
        g_ptr_array_add(own, area);
    }
    FOR_EACH_ELEMENT (const struct block, block, watched)
        block_mark(*block, MARK_WATCHED);
    reach->relevant = backward_search(index, areas, watched);
    return reach;
}

void reach_free(struct reach *reach)
{
    g_hash_table_unref(reach->thread_areas);
    g_clear_pointer(&reach->relevant, g_array_unref);
    g_queue_clear(&reach->queue);
    g_clear_pointer(&reach->cache, pointer_cache_free);
    g_free(reach);
}

/* `holder` is the thread in whose frames, registers or descriptor the pointer lies, or NULL. */
static bool gives_access(const struct reach *reach, const struct area *area, uint64_t pointer,
                         const struct subject *holder)
{
    switch (area->kind) {
    case AREA_IGNORED:
        return false;
    case AREA_DESCRIPTOR: /* glibc's lists point into the middle */
        return pointer == area->range.start;
    case AREA_TLS: /* runtimes use the address of errno as a thread's identity */
        return !range_contains(glibc_own_tls(&reach->process->glibc, area->thread->descriptor),
                               pointer);
    case AREA_DEAD_STACK: /* a thread's own frames are full of stale pointers to deeper ones */
        return !holder ||
               (holder != area->thread && (!area->unread || area->marks >> MARK_WATCHED & 1) &&
                !stacks_is_inherited(reach->process, holder, pointer));
    default:
        return true;
    }
}

static void enqueue(struct reach *reach, struct block block)
{
    struct chunks *chunks = block.area->chunks;
    if (!chunks) {
        g_queue_push_tail(&reach->queue, (void *)block.start);
        return;
    }
    const uint64_t *pending =
        &chunks->marks[MARK_PENDING][(block.start - chunks->base) / CPU_PAGE * MARK_WORDS_A_PAGE];
    uint64_t queued = 0;
    for (size_t i = 0; i < MARK_WORDS_A_PAGE; i++)
        queued |= pending[i];
    if (!queued)
        g_queue_push_tail(&reach->queue, (void *)block.start);
    block_mark(block, MARK_PENDING);
}

static void reach_block(struct reach *reach, struct block block)
{
    const struct area *area = block.area;
    if (!area || block_has(block, MARK_REACHED) ||
        (reach->relevant && !block_has(block, MARK_RELEVANT)) || block_has(block, MARK_FREE))
        return;

    block_mark(block, MARK_REACHED);
    if (block_has(block, MARK_WATCHED) && !reach->listener(block, &reach->root, reach->data))
        reach->done = true;
    /* All that a handle gives of a thread's descriptor is the result, through a join. */
    if (!area->unread && !block_has(block, MARK_OPAQUE) &&
        (area->kind != AREA_DESCRIPTOR || area->thread->finished))
        enqueue(reach, block);
}

static void follow(struct reach *reach, uint64_t pointer, const struct subject *holder)
{
    struct area *area = reach->recent_area;
    if (!area || !range_contains(area->range, pointer)) {
        if (pointer < CPU_PAGE || !(area = area_at(reach->areas, pointer)))
            return;
        reach->recent_area = area;
    }
    if (!gives_access(reach, area, pointer, holder))
        return;
    if (reach->cache && range_contains(reach->recent_run->range, pointer))
        pointer_cache_prefetch(reach->cache, run_page(reach->recent_run, pointer));
    reach_block(reach, block_in(area, pointer));
    reach_block(reach, block_just_after(area, pointer));
}

/* What cannot be read could point anywhere. The process has probably been killed. */
static void give_up(struct reach *reach)
{
    const struct waker unknown = {WAKER_SAID, .text = "some of its memory cannot be read"};
    FOR_EACH_ELEMENT (const struct block, block, reach->watched)
        if (!block_has(*block, MARK_REACHED)) {
            block_mark(*block, MARK_REACHED);
            reach->listener(*block, &unknown, reach->data);
        }
    reach->done = true;
}

static void drain(struct reach *reach);

enum origin { FROM_BLOCK, FROM_THREAD, FROM_GLOBALS };

static void scan_page(struct reach *reach, struct range part, uint64_t limit,
                      const struct page *page, const struct subject *holder, enum origin origin)
{
    uint8_t bytes[CPU_PAGE + sizeof(uint64_t) + TAG_BYTES];
    size_t stride = page->unaligned ? 1 : sizeof(uint64_t);
    uint64_t start = (part.start + stride - 1) / stride * stride;
    uint64_t end = page->unaligned ? MIN(part.end + sizeof(uint64_t) - 1, limit) : part.end;
    if (start >= end)
        return;
    if (!memory_peek(reach->index->memory, start, bytes, end - start)) {
        give_up(reach);
        return;
    }
    memset(bytes + (end - start), 0, TAG_BYTES);
    for (uint64_t at = start; at < part.end && at + POINTER_BYTES <= end; at += stride) {
        if (!page_has_offset(page, at))
            continue;
        if (origin == FROM_GLOBALS)
            reach->root = (struct waker){WAKER_GLOBAL, .address = at};
        follow(reach, pointer_at(bytes + (at - start), at), holder);
        /* Following each root to its end lets the report name the one that matters. */
        if (origin != FROM_BLOCK && reach->queue.length)
            drain(reach);
    }
}

/* Returns false if the page has to be read from the process. */
static bool scan_cache(struct reach *reach, const struct page *page, struct range part,
                       const struct subject *holder)
{
    if (!reach->cache) {
        size_t pass_cost = reach->index->runs->len + reach->index->bytes / CPU_PAGE / PAGES_A_READ;
        if (page != reach->recent_page && reach->pages_read++ == pass_cost)
            reach->cache = pointer_cache_new(reach->index);
        reach->recent_page = page;
        return false;
    }
    uint64_t pointers[PAGE_WORDS];
    int count = pointer_cache_read(reach->cache, page, part, pointers);
    for (int i = 0; i < count; i++)
        follow(reach, pointers[i], holder);
    return count >= 0;
}

/* Reads only pages that the index found written, and pointing somewhere that matters. */
static void scan(struct reach *reach, struct range range, const struct subject *holder,
                 enum origin origin)
{
    const GArray *runs = reach->index->runs;
    const struct run *run = reach->recent_run, *end = &g_array_index(runs, struct run, runs->len);
    if (!run || !range_contains(run->range, range.start))
        run = ranges_from(runs->data, runs->len, sizeof *run, range.start);
    for (; run < end && run->range.start < range.end; run++) {
        reach->recent_run = run;
        uint64_t limit = MIN(range.end, run->range.end);
        for (uint64_t at = MAX(range.start, run->range.start), next; at < limit && !reach->done;
             at = next) {
            next = MIN(at - at % CPU_PAGE + CPU_PAGE, limit);
            const struct page *page = run_page(run, at);
            struct range part = {at, next};
            if (page_may_point(page, reach->relevant) &&
                !(origin == FROM_BLOCK && scan_cache(reach, page, part, holder)))
                scan_page(reach, part, limit, page, holder, origin);
        }
    }
}

static const struct subject *holder_of(const struct area *area)
{
    return area->kind == AREA_TLS ? NULL : area->thread;
}

static void scan_pending_chunks(struct reach *reach, struct area *area, uint64_t address)
{
    struct chunks *chunks = area->chunks;
    size_t first = (address - chunks->base) / CPU_PAGE * MARK_WORDS_A_PAGE;
    uint64_t *pending = chunks->marks[MARK_PENDING];
    /* A chunk's bit stays set while it is read, so that its neighbours do not queue the page again.
     */
    for (size_t word = first; word < first + MARK_WORDS_A_PAGE;) {
        if (!pending[word]) {
            word++;
            continue;
        }
        int bit = __builtin_ctzll(pending[word]);
        struct block block = {area, chunks->base + (word * 64 + bit) * CHUNK_ALIGNMENT};
        scan(reach, block_contents(block), NULL, FROM_BLOCK);
        pending[word] &= ~(UINT64_C(1) << bit);
        word = first;
    }
}

static void drain(struct reach *reach)
{
    while (reach->queue.length && !reach->done) {
        uint64_t address = (uintptr_t)g_queue_pop_head(&reach->queue);
        struct area *area = area_at(reach->areas, address);
        if (area->chunks)
            scan_pending_chunks(reach, area, address);
        else
            scan(reach, block_contents((struct block){area, address}), holder_of(area), FROM_BLOCK);
    }
}

void reach_from_globals(struct reach *reach)
{
    uint64_t from = 0;
    FOR_EACH_ELEMENT (const struct area, area, reach->areas)
        if (area->kind != AREA_ROOT) {
            scan(reach, (struct range){from, area->range.start}, NULL, FROM_GLOBALS);
            from = area->range.end;
        }
    scan(reach, (struct range){from, UINT64_MAX}, NULL, FROM_GLOBALS);
}

void reach_from_word(struct reach *reach, uint64_t word, struct waker root)
{
    reach->root = root;
    follow(reach, word & CPU_ADDRESS_MASK, root.thread);
    follow(reach, word >> TAG_BYTES * CHAR_BIT & CPU_ADDRESS_MASK, root.thread);
    drain(reach);
}

void reach_from_thread(struct reach *reach, const struct subject *subject)
{
    struct waker root = {WAKER_THREAD, .thread = subject};
    /* On a stack that the program supplied, these two lead to the block that holds it. */
    reach_from_word(reach, subject->thread.thread_pointer, root);
    struct registers registers = stacks_live_registers(reach->process, subject);
    for (int i = 0; i < CPU_REGISTERS && !subject->inert; i++)
        if (registers.known >> i & 1)
            reach_from_word(reach, registers.value[i], root);

    size_t size = 0;
    GBytes *vectors = stacks_live_vectors(subject);
    const uint8_t *bytes = vectors ? g_bytes_get_data(vectors, &size) : NULL;
    for (uint64_t at = 0, word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        reach_from_word(reach, word, root);
    }

    struct range stale = stacks_stale_result(reach->process, subject);
    const GPtrArray *own = g_hash_table_lookup(reach->thread_areas, subject);
    for (guint i = 0; own && i < own->len; i++) {
        const struct area *area = own->pdata[i];
        struct range rest = area->range;
        if (range_contains(rest, stale.start)) {
            scan(reach, (struct range){rest.start, stale.start}, holder_of(area), FROM_THREAD);
            rest.start = stale.end;
        }
        scan(reach, rest, holder_of(area), FROM_THREAD);
    }
}
