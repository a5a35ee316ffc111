#include "analysis/glibc/heap.h"

#include "analysis/glibc/chunks.h"

#include <string.h>

/* As in glibc's malloc.c and arena.c, in every version that glibc_layouts has. */
enum {
    FAST_BINS_OFFSET = 16, /* in an arena that has any */
    BINS = 127,
    EXACT_CACHE_BINS = 64, /* any others hold a range of sizes, and are unused by default */
    MAX_CACHE_BINS = 128,
    USUAL_HEAP_SIZE = 64 << 20,
    ARENA_NOT_CONTIGUOUS = 2,
    LEAST_MAPPING = 4096, /* every mapping is aligned to this, whatever the size of a page */
};

/* An arena starts with this, and ends with struct arena. Its fast bins lie between. */
struct arena_head {
    uint32_t lock, flags;
};

struct arena {
    uint64_t top, last_remainder, bins[BINS][2];
    uint32_t bin_map[4];
    uint64_t next, next_free, threads, size, greatest_size;
};

struct heap_header {
    uint64_t arena, previous, size;
};

enum { MAX_HEAPS = 1 << 14, MAX_LIBC_DATA = 1 << 20, MAX_LIBC_TLS = 4096 };
#define MAX_HEAP_SIZE (UINT64_C(1) << 40)

static const char corrupt[] = "part of the heap is corrupt or not laid out as usual";

/* Where struct arena starts in an arena. */
static size_t arena_offset(const struct glibc_layout *layout)
{
    return layout->fast_bins ? FAST_BINS_OFFSET + layout->fast_bins * sizeof(uint64_t)
                             : sizeof(struct arena_head);
}

static size_t arena_size(const struct glibc_layout *layout)
{
    return arena_offset(layout) + sizeof(struct arena);
}

static uint64_t align_chunk(uint64_t address)
{
    return (address + CHUNK_ALIGNMENT - 1) / CHUNK_ALIGNMENT * CHUNK_ALIGNMENT;
}

/* malloc's variables have no exported names, so they are recognised among libc's data. */
static uint64_t search_libc_data(const struct heap *heap,
                                 bool (*matches)(struct memory *, uint64_t, const void *),
                                 const void *data)
{
    struct memory *memory = heap->threads->snapshot->memory;
    struct range libc = heap->glibc->malloc_data;
    size_t left = MAX_LIBC_DATA / sizeof(uint64_t);
    FOR_EACH_ELEMENT (const struct mapping, mapping, memory_mappings(memory)) {
        if (!mapping->writable || !mapping->path[0])
            continue;
        uint64_t end = MIN(mapping->range.end, libc.end);
        for (uint64_t at = MAX(mapping->range.start, libc.start); left && at < end;
             at += sizeof at, left--)
            if (matches(memory, at, data))
                return at;
    }
    return 0;
}

/* The last bin is never used, so it points to itself. */
static bool has_last_bin(struct memory *memory, const struct glibc_layout *layout, uint64_t arena)
{
    uint64_t bin = arena + arena_offset(layout) + offsetof(struct arena, bins[BINS - 1]);
    return memory_u64(memory, bin) == bin - CHUNK_HEADER &&
           memory_u64(memory, bin + sizeof bin) == bin - CHUNK_HEADER;
}

/* Such an arena follows the header of its first heap, which points to it. */
static bool is_other_arena(struct memory *memory, const struct glibc_layout *layout, uint64_t arena)
{
    return arena % LEAST_MAPPING == layout->heap_header &&
           memory_u64(memory, arena - layout->heap_header) == arena &&
           has_last_bin(memory, layout, arena);
}

/* Until the first call of malloc, the bins are not set up. */
static bool is_unused_arena(struct memory *memory, const struct glibc_layout *layout,
                            uint64_t address)
{
    static const struct arena unused = {.threads = 1};
    struct arena arena;
    if (!memory_peek(memory, address + arena_offset(layout), &arena, sizeof arena))
        return false;
    arena.next = 0;
    return memcmp(&arena, &unused, sizeof arena) == 0;
}

/* Arenas form a ring of pointers to their starts, so this also checks the layout's sizes against
 * the process, whatever a distribution has backported. */
static bool is_main_arena(struct memory *memory, uint64_t address, const void *layout)
{
    uint64_t next =
        memory_u64(memory, address + arena_offset(layout) + offsetof(struct arena, next));
    if (!has_last_bin(memory, layout, address))
        return next == address && is_unused_arena(memory, layout, address);
    return next == address || is_other_arena(memory, layout, next);
}

static uint64_t chunk_size(struct memory *memory, uint64_t chunk)
{
    return memory_u64(memory, chunk + sizeof chunk) & ~(uint64_t)SIZE_FLAGS;
}

static bool add_heap(struct heap *heap, GArray *areas, struct range range, uint64_t top)
{
    if (!range_contains(range, top) || top % CHUNK_ALIGNMENT || range.end - top < CHUNK_HEADER ||
        range.end - range.start > MAX_HEAP_SIZE)
        return false;
    const bool moving = heap->threads->snapshot->moving;
    for (uint64_t at = range.start; at < range.end;) {
        const struct mapping *mapping = memory_mapping_at(heap->threads->snapshot->memory, at);
        if (mapping && mapping->writable && !mapping->shared) {
            at = mapping->range.end;
        } else if (moving && at > range.start) { /* it has grown since the mappings were read */
            range.end = at;
            top = MIN(top, at - CHUNK_HEADER);
        } else {
            return false;
        }
    }
    struct block_map *map = block_map_new(range, top);
    if (!map)
        return false;
    areas_add(areas, (struct area){range, AREA_HEAP, .header = CHUNK_HEADER,
                                   .overhang = CHUNK_OVERHANG, .map = map});
    struct chunk_walk walk = {range, map, .next = range.start, .moving = moving};
    g_array_append_val(heap->walks, walk);
    return true;
}

/* Each of these returns NULL, or why some of the arena's memory stays a root. */
static const char *add_main_heap(struct heap *heap, GArray *areas, const struct arena *arena,
                                 bool contiguous)
{
    struct memory *memory = heap->threads->snapshot->memory;
    if (!arena->size)
        return NULL;
    uint64_t end = arena->top + chunk_size(memory, arena->top), start = end - arena->size;
    /* Without brk, as under glibc.malloc.hugetlb=2, it grows by mappings that nothing lists. */
    if (!contiguous) {
        const struct mapping *piece = memory_mapping_at(memory, arena->top);
        if (!piece || !range_contains(piece->range, start) || memory_u64(memory, start) ||
            (memory_u64(memory, start + sizeof start) & SIZE_FLAGS) != PREVIOUS_IN_USE)
            return "malloc's main heap is in several pieces, which cannot be found";
    }
    return add_heap(heap, areas, (struct range){align_chunk(start), end}, arena->top) ? NULL
                                                                                      : corrupt;
}

/* Corruption can turn any list into a loop. */
static bool is_new(GHashTable *seen, uint64_t address)
{
    return g_hash_table_size(seen) < MAX_HEAPS && g_hash_table_add(seen, (void *)address);
}

/* The room that each heap has, to which it is also aligned; or 0. It depends on a tunable, so take
 * the one that puts the arena's top chunk at the end of one of its heaps. */
static uint64_t find_heap_room(struct memory *memory, const struct glibc_layout *layout,
                               uint64_t address, uint64_t top)
{
    const uint64_t rooms[] = {USUAL_HEAP_SIZE, layout->huge_pages_a_heap << 21,
                              layout->huge_pages_a_heap << 30};
    for (size_t i = 0; i < G_N_ELEMENTS(rooms) && rooms[i]; i++) {
        struct heap_header header;
        uint64_t base = top - top % rooms[i];
        if (memory_peek(memory, base, &header, sizeof header) && header.arena == address &&
            base + header.size == top + chunk_size(memory, top))
            return rooms[i];
    }
    return 0;
}

/* Other arenas have a chain of aligned heaps. The first holds the arena itself; each but the newest
 * ends in an empty header where its top chunk was. */
static const char *add_heap_chain(struct heap *heap, GArray *areas, uint64_t address,
                                  const struct arena *arena, GHashTable *seen)
{
    struct memory *memory = heap->threads->snapshot->memory;
    const struct glibc_layout *layout = heap->glibc->layout;
    uint64_t room = find_heap_room(memory, layout, address, arena->top);
    if (!room)
        return corrupt;
    struct heap_header header;
    uint64_t base = arena->top - arena->top % room;
    for (bool newest = true; base; base = header.previous, newest = false) {
        if (base % room || !memory_peek(memory, base, &header, sizeof header) ||
            header.arena != address || header.size > room ||
            !header.previous != (address == base + layout->heap_header) || !is_new(seen, base))
            return corrupt;
        uint64_t start = align_chunk(header.previous ? base + layout->heap_header
                                                     : address + arena_size(layout));
        uint64_t end = base + header.size;
        if (!add_heap(heap, areas, (struct range){start, end},
                      newest ? arena->top : end - CHUNK_HEADER))
            return corrupt;
        areas_add(areas, (struct area){{base, start}, .kind = AREA_IGNORED});
    }
    return NULL;
}

static const char *foreign_allocator(const struct thread_table *threads)
{
    for (size_t i = 0; i < modules_count(threads->modules); i++) {
        const struct module *module = modules_nth(threads->modules, i);
        bool is_glibcs = module_is_libc_so(module) ||
                         (module_is_static(module) && module_lookup(module, "main_arena"));
        if (!module->unloaded && !is_glibcs && module_lookup(module, "malloc"))
            return module->soname;
    }
    return NULL;
}

static void add_limit(const struct heap *heap, const char *cause)
{
    g_ptr_array_add(heap->limits, (char *)cause);
}

/* In a process that runs, the top chunk may move between two reads. Then it no longer ends a page.
 * No moment is better than another there, so the arena's lock is of no interest. */
static bool read_arena(const struct heap *heap, uint64_t address, struct arena_head *head,
                       struct arena *arena)
{
    enum { TRIES = 16 };
    const struct snapshot *snapshot = heap->threads->snapshot;
    struct memory *memory = snapshot->memory;
    for (int try = 1;; try++, memory_forget(memory)) {
        if (!memory_peek(memory, address, head, sizeof *head) ||
            !memory_peek(memory, address + arena_offset(heap->glibc->layout), arena, sizeof *arena))
            return false;
        if (!snapshot->moving)
            return true;
        head->lock = 0;
        if (try == TRIES || !arena->size ||
            (arena->top + chunk_size(memory, arena->top)) % LEAST_MAPPING == 0)
            return true;
    }
}

void heap_init(struct heap *heap, const struct thread_table *threads, const struct glibc *glibc,
               GArray *areas, GPtrArray *limits)
{
    struct memory *memory = threads->snapshot->memory;
    *heap = (struct heap){
        .threads = threads,
        .glibc = glibc,
        .limits = limits,
        .arenas = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .walks = g_array_sized_new(FALSE, FALSE, sizeof(struct chunk_walk), 1),
        .foreign = foreign_allocator(threads),
    };
    const struct glibc_layout *layout = glibc->layout;
    uint64_t first = search_libc_data(heap, is_main_arena, layout);
    if (heap->foreign)
        add_limit(heap, texts_printf(threads->texts, "the heap belongs to the allocator in %s",
                                     heap->foreign));
    else if (!first)
        add_limit(heap,
                  texts_printf(threads->texts, "the heap is not laid out as it is in glibc %s",
                               glibc->version));
    if (first)
        areas_add(areas, (struct area){{first, first + arena_size(layout)}, .kind = AREA_IGNORED});

    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct arena_head head;
    struct arena arena;
    for (uint64_t address = first; address; address = arena.next == first ? 0 : arena.next) {
        if (!is_new(seen, address) ||
            !(address == first || is_other_arena(memory, layout, address)) ||
            !read_arena(heap, address, &head, &arena)) {
            add_limit(heap, corrupt);
            break;
        }
        const char *problem = "a thread was stopped inside malloc";
        heap->busy |= head.lock != 0;
        if (!head.lock && address == first)
            problem = add_main_heap(heap, areas, &arena, !(head.flags & ARENA_NOT_CONTIGUOUS));
        else if (!head.lock)
            problem = add_heap_chain(heap, areas, address, &arena, seen);
        if (problem)
            add_limit(heap, problem);
        else
            g_array_append_val(heap->arenas, address);
    }
    g_array_sort(heap->walks, range_compare_starts);
}

void heap_clear(struct heap *heap)
{
    g_clear_pointer(&heap->arenas, g_array_unref);
    g_clear_pointer(&heap->walks, g_array_unref);
}

void heap_walk(struct heap *heap, struct range range, const uint8_t *bytes)
{
    struct chunk_walk *walks = (struct chunk_walk *)heap->walks->data;
    const struct chunk_walk *first =
        ranges_from(walks, heap->walks->len, sizeof *walks, range.start);
    for (size_t i = first - walks; i < heap->walks->len && walks[i].heap.start < range.end; i++)
        chunks_walk(&walks[i], range, bytes);
}

/* The chunk in use whose contents start at `address`, if its size is within these bounds. */
static struct block chunk_with_contents_at(const GArray *areas, uint64_t address, size_t least,
                                           size_t most)
{
    struct block block = block_at(areas, address);
    if (!block.area || block.area->kind != AREA_HEAP || block.start + CHUNK_HEADER != address ||
        block_has(block, MARK_FREE))
        return (struct block){0};
    size_t size = block_contents(block).end - block.start - CHUNK_OVERHANG;
    return size >= least && size <= most ? block : (struct block){0};
}

/* Cached chunks look used to their neighbours. They hang in lists of one size, whose links are
 * masked with their own address. */
struct lists {
    const GArray *areas;
    struct memory *memory;
    size_t steps_left; /* bounds the work when many corrupt lists share one tail */
};

/* `link` points `offset` bytes before a chunk's contents. */
static void free_list(struct lists *lists, uint64_t link, size_t offset, size_t bin, size_t limit)
{
    g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(struct block));
    const size_t size = MIN_CHUNK + bin * CHUNK_ALIGNMENT;
    uint64_t lap = 0; /* a double free makes a loop */
    while (link) {
        uint64_t contents = link + offset;
        struct block block = chunk_with_contents_at(lists->areas, contents, size, size);
        if (!block.area || blocks->len == limit || link == lap || !lists->steps_left)
            return;
        lists->steps_left--;
        g_array_append_val(blocks, block);
        if (!(blocks->len & (blocks->len - 1)))
            lap = link;
        link = memory_u64(lists->memory, contents) ^ contents >> SAFE_LINKING_SHIFT;
    }
    FOR_EACH_ELEMENT (const struct block, block, blocks)
        block_mark(*block, MARK_FREE);
}

/* A cache is a count for each bin, and then a list for each. */
static void free_cached_chunks(const struct glibc_layout *layout, struct lists *lists,
                               uint64_t cache)
{
    uint16_t counts[MAX_CACHE_BINS], capacity = 0;
    const size_t counts_size = layout->cache_bins * sizeof *counts;
    const size_t size = align_chunk(counts_size + (layout->cache_bins + 1) * sizeof(uint64_t));
    /* malloc may have rounded the size up twice, and may have had a little to spare. */
    if (!chunk_with_contents_at(lists->areas, cache, size, size + MIN_CHUNK).area ||
        !memory_peek(lists->memory, cache, counts, counts_size))
        return;
    for (size_t bin = 0; bin < layout->cache_bins; bin++)
        capacity = MAX(capacity, counts[bin]); /* an empty bin's room */
    for (size_t bin = 0; bin < EXACT_CACHE_BINS; bin++) {
        size_t length = layout->cache_counts_room ? capacity - counts[bin] : counts[bin];
        if (length)
            free_list(lists, memory_u64(lists->memory, cache + counts_size + bin * sizeof cache), 0,
                      bin, length);
    }
}

/* One of libc's thread-local variables points to the thread's cache. */
static void free_thread_cache(const struct glibc *glibc, struct lists *lists, const struct tcb *tcb)
{
    struct range variables = glibc_own_tls(glibc, tcb);
    variables.end = MIN(variables.end, variables.start + MAX_LIBC_TLS);
    for (uint64_t at = variables.start; at < variables.end; at += sizeof at)
        free_cached_chunks(glibc->layout, lists, memory_u64(lists->memory, at));
}

/* The first word is 0, or a flag for huge pages. The size is checked once the layout is at hand. */
bool heap_looks_like_big_chunk(const uint8_t *page)
{
    uint64_t header[2];
    memcpy(header, page, sizeof header);
    return header[0] <= 1 && header[1] % CHUNK_ALIGNMENT == HAS_OWN_MAPPING &&
           header[1] > LEAST_MAPPING;
}

struct big_chunk_totals {
    uint32_t count;
    uint64_t bytes;
};

/* Three more ints lie between the count and the bytes, and in some versions padding too. */
static bool is_same_totals(struct memory *memory, uint64_t address, const void *data)
{
    const struct big_chunk_totals *found = data;
    return memory_u64(memory, address) == found->bytes &&
           (memory_u32(memory, address - 4 * sizeof(int)) == found->count ||
            memory_u32(memory, address - 5 * sizeof(int)) == found->count);
}

/* Any page could look like a header by chance, so the chunks count only if they add up to the
 * totals that malloc keeps. Those of a process that runs may have changed meanwhile. */
static void add_big_chunks(const struct heap *heap, const struct page_index *index, uint8_t tag,
                           GArray *areas)
{
    g_autoptr(GArray) found = areas_new();
    struct big_chunk_totals totals = {0};
    uint64_t covered = 0;
    FOR_EACH_ELEMENT (const struct run, run, index->runs)
        for (uint64_t page = run->range.start; page < run->range.end; page += INDEX_PAGE) {
            if (page < covered || !(run_page(run, page)->tags & tag))
                continue;
            struct range range = {page, page + chunk_size(index->memory, page) +
                                            heap->glibc->layout->big_chunk_shortfall};
            const struct area *next = areas_from(areas, page);
            if (range.end <= page || range.end % LEAST_MAPPING ||
                !memory_mapping_at(index->memory, range.end - 1) ||
                (next != &g_array_index(areas, struct area, areas->len) &&
                 next->range.start < range.end))
                continue;
            areas_add(found, (struct area){range, AREA_ALLOCATION, .header = CHUNK_HEADER});
            totals.count++;
            totals.bytes += range.end - page;
            covered = range.end;
        }
    if (totals.count &&
        (heap->threads->snapshot->moving || search_libc_data(heap, is_same_totals, &totals))) {
        g_array_append_vals(areas, found->data, found->len);
        areas_sort(areas);
    }
}

void heap_finish(const struct heap *heap, const struct page_index *index, uint8_t tag,
                 GArray *areas)
{
    FOR_EACH_ELEMENT (struct chunk_walk, walk, heap->walks)
        if (!chunks_finish_walk(walk)) {
            area_at(areas, walk->heap.start)->kind = AREA_ROOT;
            add_limit(heap, corrupt);
        }

    struct lists lists = {areas, index->memory, index->bytes / CHUNK_ALIGNMENT};
    FOR_EACH_ELEMENT (const uint64_t, arena, heap->arenas)
        for (size_t bin = 0; bin < heap->glibc->layout->fast_bins; bin++) {
            uint64_t head = *arena + FAST_BINS_OFFSET + bin * sizeof head;
            free_list(&lists, memory_u64(index->memory, head), CHUNK_HEADER, bin, G_MAXUINT);
        }
    FOR_EACH (const struct thread_entry, thread, heap->threads->entries)
        if (thread->tcb && !thread->finished)
            free_thread_cache(heap->glibc, &lists, thread->tcb);
    add_big_chunks(heap, index, tag, areas);
}
