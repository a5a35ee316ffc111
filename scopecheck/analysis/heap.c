#include "analysis/heap.h"

#include <string.h>

/* As in glibc's malloc.c and arena.c, from 2.34 to 2.42. */
enum {
    PREVIOUS_IN_USE = 1,
    HAS_OWN_MAPPING = 2,
    IN_OTHER_ARENA = 4,
    SIZE_FLAGS = 7,
    MIN_CHUNK = 32,
    FAST_BINS = 10,
    BINS = 127,
    CACHE_BINS = 64,
    HEAP_ALIGNMENT = 64 << 20,
    ARENA_NOT_CONTIGUOUS = 2,
};

struct arena {
    uint32_t lock, flags, has_fast_chunks;
    uint64_t fast_bins[FAST_BINS], top, last_remainder, bins[BINS][2];
    uint32_t bin_map[4];
    uint64_t next, next_free, threads, size, greatest_size;
};

struct heap_header {
    uint64_t arena, previous, size;
};

struct thread_cache {
    uint16_t counts[CACHE_BINS];
    uint64_t entries[CACHE_BINS];
};

enum { MAX_HEAPS = 1 << 14, MAX_LIBC_DATA = 1 << 20, MAX_LIBC_TLS = 4096, WALK_FAILED = 0 };
#define MAX_HEAP_SIZE (UINT64_C(1) << 40)

static const char corrupt[] = "part of the heap is corrupt or not laid out as usual";

static uint64_t align_chunk(uint64_t address)
{
    return (address + CHUNK_ALIGNMENT - 1) / CHUNK_ALIGNMENT * CHUNK_ALIGNMENT;
}

/* malloc's variables have no exported names, so they are recognised among libc's data. */
static uint64_t search_libc_data(const struct process *process,
                                 bool (*matches)(struct memory *, uint64_t, const void *),
                                 const void *data)
{
    struct memory *memory = process->snapshot->memory;
    struct range libc = process->glibc.libc->range;
    size_t left = MAX_LIBC_DATA / sizeof(uint64_t);
    FOR_EACH_ELEMENT (const struct mapping, mapping, memory_mappings(memory)) {
        if (!mapping->writable || !mapping->path[0] || !range_contains(libc, mapping->range.start))
            continue;
        for (uint64_t at = mapping->range.start; left && at < mapping->range.end;
             at += sizeof at, left--)
            if (matches(memory, at, data))
                return at;
    }
    return 0;
}

/* The last bin is never used, so it points to itself; and the next arena's address follows. */
static bool is_arena(struct memory *memory, uint64_t address, const void *unused)
{
    (void)unused;
    uint64_t bin = address + offsetof(struct arena, bins[BINS - 1]);
    uint64_t next = memory_u64(memory, address + offsetof(struct arena, next));
    return memory_u64(memory, bin) == bin - CHUNK_HEADER &&
           memory_u64(memory, bin + sizeof bin) == bin - CHUNK_HEADER &&
           (next == address || (next && next % HEAP_ALIGNMENT < CPU_PAGE &&
                                memory_u64(memory, next - next % HEAP_ALIGNMENT) == next));
}

static uint64_t chunk_size(struct memory *memory, uint64_t chunk)
{
    return memory_u64(memory, chunk + sizeof chunk) & ~(uint64_t)SIZE_FLAGS;
}

static bool add_heap(GArray *areas, struct memory *memory, struct range range, uint64_t top)
{
    if (!range_contains(range, top) || top % CHUNK_ALIGNMENT || range.end - top < CHUNK_HEADER ||
        range.end - range.start > MAX_HEAP_SIZE)
        return false;
    for (uint64_t at = range.start; at < range.end;) {
        const struct mapping *mapping = memory_mapping_at(memory, at);
        if (!mapping || !mapping->writable || mapping->shared)
            return false;
        at = mapping->range.end;
    }
    struct chunks *chunks = chunks_new(range, top);
    if (chunks)
        areas_add(areas, (struct area){range, AREA_HEAP, .chunks = chunks});
    return chunks != NULL;
}

static bool add_main_heap(GArray *areas, struct memory *memory, const struct arena *arena)
{
    uint64_t end = arena->top + chunk_size(memory, arena->top);
    return !arena->size ||
           (!(arena->flags & ARENA_NOT_CONTIGUOUS) &&
            add_heap(areas, memory, (struct range){align_chunk(end - arena->size), end},
                     arena->top));
}

/* Corruption can turn any list into a loop. */
static bool is_new(GHashTable *seen, uint64_t address)
{
    return g_hash_table_size(seen) < MAX_HEAPS && g_hash_table_add(seen, (void *)address);
}

/* Other arenas have a chain of aligned heaps. The first holds the arena itself; each but the newest
 * ends in an empty header where its top chunk was. */
static bool add_heap_chain(GArray *areas, struct memory *memory, uint64_t address,
                           const struct arena *arena, GHashTable *seen)
{
    struct heap_header header;
    uint64_t base = arena->top - arena->top % HEAP_ALIGNMENT;
    for (bool newest = true; base; base = header.previous, newest = false) {
        if (base % HEAP_ALIGNMENT || !memory_peek(memory, base, &header, sizeof header) ||
            header.arena != address || header.size > HEAP_ALIGNMENT ||
            !header.previous != (address - base < HEAP_ALIGNMENT) || !is_new(seen, base))
            return false;
        uint64_t start = align_chunk(header.previous ? base + address % HEAP_ALIGNMENT
                                                     : address + sizeof *arena);
        uint64_t end = base + header.size;
        if (!add_heap(areas, memory, (struct range){start, end},
                      newest ? arena->top : end - CHUNK_HEADER))
            return false;
        areas_add(areas, (struct area){{base, start}, .kind = AREA_IGNORED});
    }
    return true;
}

static const char *foreign_allocator(const struct process *process)
{
    for (size_t i = 0; i < modules_count(process->modules); i++) {
        const struct module *module = modules_nth(process->modules, i);
        if (!module->unloaded && strcmp(module->soname, "libc.so.6") != 0 &&
            module_lookup(module, "malloc"))
            return module->soname;
    }
    return NULL;
}

void heap_add_areas(struct heap *heap, struct process *process, GArray *areas)
{
    struct memory *memory = process->snapshot->memory;
    *heap = (struct heap){g_array_new(FALSE, FALSE, sizeof(uint64_t)), foreign_allocator(process)};
    uint64_t first = process->glibc.libc ? search_libc_data(process, is_arena, NULL) : 0;
    if (heap->foreign)
        note_limit(process, sentence("the heap belongs to the allocator in %s", heap->foreign));
    else if (!first)
        note_limit(process, "the heap is not laid out as glibc's is known to be");

    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct arena arena;
    for (uint64_t address = first; address; address = arena.next == first ? 0 : arena.next) {
        if (!is_new(seen, address) || !memory_peek(memory, address, &arena, sizeof arena)) {
            note_limit(process, corrupt);
            break;
        }
        if (address == first)
            areas_add(areas, (struct area){{first, first + sizeof arena}, .kind = AREA_IGNORED});
        if (arena.lock)
            note_limit(process, "a thread was stopped inside malloc");
        else if (address == first ? add_main_heap(areas, memory, &arena)
                                  : add_heap_chain(areas, memory, address, &arena, seen))
            g_array_append_val(heap->arenas, address);
        else
            note_limit(process, corrupt);
    }
}

void heap_clear(struct heap *heap)
{
    g_clear_pointer(&heap->arenas, g_array_unref);
}

/* Marks the chunks from `chunk` on, and before `end`, that have the same size field as the used one
 * before them. Returns the first that is left. Heaps are full of such runs, and within one the CPU
 * need not wait for each header to learn where the next is. */
static uint64_t walk_run(struct chunks *chunks, uint64_t chunk, uint64_t end, const uint8_t *header,
                         uint64_t size_field)
{
    const uint64_t size = size_field & ~(uint64_t)SIZE_FLAGS,
                   page_end = (chunk | (CPU_PAGE - 1)) + 1;
    uint64_t *starts = chunks->marks[MARK_START], bits = 0;
    size_t index = chunk_index(chunks, chunk), word = index / 64;
    for (end = MIN(end, page_end - size); chunk < end;
         chunk += size, header += size, index += size / CHUNK_ALIGNMENT) {
        if (memcmp(header + sizeof size_field, &size_field, sizeof size_field) != 0)
            break;
        if (index / 64 != word) {
            starts[word] |= bits;
            word = index / 64;
            bits = 0;
        }
        bits |= UINT64_C(1) << index % 64;
    }
    starts[word] |= bits;
    return chunk;
}

void heap_walk(struct chunks *chunks, struct range range, const uint8_t *bytes)
{
    const uint64_t top = chunks->top;
    uint64_t chunk = chunks->next, last = chunks->last;
    /* A header in a page that was never written leaves the walk behind for good. */
    while (range_contains(range, chunk) && chunk <= top) {
        uint64_t header[2];
        memcpy(header, bytes + (chunk - range.start), sizeof header);
        chunk_mark(chunks, chunk, MARK_START);
        if (!(header[1] & PREVIOUS_IN_USE)) {
            if (!last || header[0] != chunk - last) {
                chunk = WALK_FAILED;
                break;
            }
            chunk_mark(chunks, last, MARK_FREE);
        }
        last = chunk;
        if (chunk == top) {
            chunk_mark(chunks, top, MARK_FREE);
            chunk++;
            break;
        }

        uint64_t size = header[1] & ~(uint64_t)(PREVIOUS_IN_USE | IN_OTHER_ARENA);
        /* Only the fence at the end of a heap is smaller than the minimum. */
        if (size % CHUNK_ALIGNMENT || size > top - chunk ||
            (size < MIN_CHUNK && size != top - chunk)) {
            chunk = WALK_FAILED;
            break;
        }
        chunk += size;
        if (size > CPU_PAGE) {
            g_array_append_vals(chunks->long_chunks, &(struct range){last, chunk}, 1);
        } else if (header[1] & PREVIOUS_IN_USE && chunk < range.end) {
            chunk =
                walk_run(chunks, chunk, top - size + 1, bytes + (chunk - range.start), header[1]);
            last = chunk - size;
        }
    }
    chunks->next = chunk;
    chunks->last = last;
}

static struct block chunk_with_contents_at(const GArray *areas, uint64_t address, size_t size)
{
    struct block block = block_at(areas, address);
    if (!block.area || block.area->kind != AREA_HEAP || block.start + CHUNK_HEADER != address ||
        block_has(block, MARK_FREE) ||
        block_contents(block).end - block.start - sizeof(uint64_t) != size)
        return (struct block){0};
    return block;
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
    uint64_t lap = 0; /* a double free makes a loop */
    while (link) {
        uint64_t contents = link + offset;
        struct block block =
            chunk_with_contents_at(lists->areas, contents, MIN_CHUNK + bin * CHUNK_ALIGNMENT);
        if (!block.area || blocks->len == limit || link == lap || !lists->steps_left)
            return;
        lists->steps_left--;
        g_array_append_val(blocks, block);
        if (!(blocks->len & (blocks->len - 1)))
            lap = link;
        link = memory_u64(lists->memory, contents) ^ contents / CPU_PAGE;
    }
    FOR_EACH_ELEMENT (const struct block, block, blocks)
        block_mark(*block, MARK_FREE);
}

/* A thread's cache is a chunk of a known size that one of libc's thread-local variables points to.
 */
static void free_thread_cache(const struct process *process, struct lists *lists,
                              const struct descriptor *descriptor)
{
    struct memory *memory = process->snapshot->memory;
    struct range variables = glibc_own_tls(&process->glibc, descriptor);
    variables.end = MIN(variables.end, variables.start + MAX_LIBC_TLS);
    for (uint64_t at = variables.start; at < variables.end; at += sizeof at) {
        struct thread_cache cache;
        uint64_t address = memory_u64(memory, at);
        if (!chunk_with_contents_at(lists->areas, address, sizeof cache + CHUNK_HEADER).area ||
            !memory_peek(memory, address, &cache, sizeof cache))
            continue;
        for (size_t bin = 0; bin < CACHE_BINS; bin++)
            if (cache.counts[bin])
                free_list(lists, cache.entries[bin], 0, bin, cache.counts[bin]);
    }
}

bool heap_looks_like_big_chunk(const uint8_t *page)
{
    uint64_t header[2];
    memcpy(header, page, sizeof header);
    return !header[0] && header[1] % CPU_PAGE == HAS_OWN_MAPPING && header[1] > CPU_PAGE;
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
 * totals that malloc keeps. */
static void add_big_chunks(const struct process *process, const struct survey *survey,
                           GArray *areas)
{
    g_autoptr(GArray) found = areas_new();
    struct big_chunk_totals totals = {0};
    uint64_t covered = 0;
    FOR_EACH_ELEMENT (const struct run, run, survey->runs)
        for (uint64_t page = run->range.start; page < run->range.end; page += CPU_PAGE) {
            if (page < covered || !run_page(run, page)->big_chunk)
                continue;
            struct range range = {page, page + chunk_size(survey->memory, page)};
            const struct area *next = areas_from(areas, page);
            if (range.end < page || !memory_mapping_at(survey->memory, range.end - 1) ||
                (next != &g_array_index(areas, struct area, areas->len) &&
                 next->range.start < range.end))
                continue;
            areas_add(found, (struct area){range, .kind = AREA_BIG_CHUNK});
            totals.count++;
            totals.bytes += range.end - page;
            covered = range.end;
        }
    if (totals.count && search_libc_data(process, is_same_totals, &totals)) {
        g_array_append_vals(areas, found->data, found->len);
        areas_sort(areas);
    }
}

void heap_finish(const struct heap *heap, struct process *process, const struct survey *survey,
                 GArray *areas)
{
    FOR_EACH_ELEMENT (struct area, area, areas)
        if (area->kind == AREA_HEAP && area->chunks->next != area->chunks->top + 1) {
            area->kind = AREA_ROOT;
            note_limit(process, corrupt);
        }

    struct lists lists = {areas, survey->memory, survey->bytes / CHUNK_ALIGNMENT};
    FOR_EACH_ELEMENT (const uint64_t, arena, heap->arenas)
        for (size_t bin = 0; bin < FAST_BINS; bin++) {
            uint64_t head = *arena + offsetof(struct arena, fast_bins) + bin * sizeof head;
            free_list(&lists, memory_u64(survey->memory, head), CHUNK_HEADER, bin, G_MAXUINT);
        }
    FOR_EACH (const struct subject, subject, process->subjects)
        if (subject->descriptor && !subject->finished)
            free_thread_cache(process, &lists, subject->descriptor);
    if (process->glibc.libc)
        add_big_chunks(process, survey, areas);
}
