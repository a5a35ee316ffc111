#include "analysis/reach/areas.h"

struct chunks *chunks_new(struct range heap, uint64_t top)
{
    uint64_t base = heap.start / CPU_PAGE * CPU_PAGE;
    size_t words = ((heap.end - base) / CPU_PAGE + 2) * MARK_WORDS_A_PAGE;
    /* Most of these stay untouched, and so cost nothing. */
    uint64_t *marks = g_try_new0(uint64_t, words * MARKS);
    if (!marks)
        return NULL;
    struct chunks *chunks = g_new(struct chunks, 1);
    *chunks = (struct chunks){.base = base, .top = top, .next = heap.start};
    for (int mark = 0; mark < MARKS; mark++)
        chunks->marks[mark] = marks + mark * words;
    chunks->long_chunks = g_array_sized_new(FALSE, FALSE, sizeof(struct range), 1);
    return chunks;
}

static void clear_area(void *area)
{
    struct chunks *chunks = ((struct area *)area)->chunks;
    if (!chunks)
        return;
    g_free(chunks->marks[0]);
    g_array_unref(chunks->long_chunks);
    g_free(chunks);
}

GArray *areas_new(void)
{
    GArray *areas = g_array_sized_new(FALSE, FALSE, sizeof(struct area), 16);
    g_array_set_clear_func(areas, clear_area);
    return areas;
}

void areas_add(GArray *areas, struct area area)
{
    if (area.range.start < area.range.end)
        g_array_append_val(areas, area);
}

bool areas_sort(GArray *areas)
{
    g_array_sort(areas, range_compare_starts);
    uint64_t end = 0;
    FOR_EACH_ELEMENT (const struct area, area, areas) {
        if (area->range.start < end)
            return false;
        end = area->range.end;
    }
    return true;
}

const struct area *areas_from(const GArray *areas, uint64_t address)
{
    return ranges_from(areas->data, areas->len, sizeof(struct area), address);
}

struct area *area_at(const GArray *areas, uint64_t address)
{
    struct area *area = (struct area *)areas_from(areas, address);
    bool exists = area != &g_array_index(areas, struct area, areas->len);
    return exists && address >= area->range.start && area->kind != AREA_ROOT ? area : NULL;
}

static struct range long_chunk_at(const struct chunks *chunks, uint64_t address)
{
    const GArray *all = chunks->long_chunks;
    return *(const struct range *)ranges_from(all->data, all->len, sizeof(struct range), address);
}

/* A chunk's header lies in the usable end of the chunk before it, and a pointer just past the end
 * of an array still leads back to the array. So a chunk is reached through any address from its
 * contents up to the next chunk's. */
struct block block_in(struct area *area, uint64_t address)
{
    const struct chunks *chunks = area->chunks;
    if (!chunks)
        return (struct block){area, area->range.start};
    if (address - area->range.start < CHUNK_HEADER)
        return (struct block){0};
    if (address - CHUNK_HEADER >= chunks->top)
        return (struct block){area, chunks->top};

    size_t index = chunk_index(chunks, address - CHUNK_HEADER), word = index / 64;
    uint64_t starts = chunks->marks[MARK_START][word] & (UINT64_MAX >> (63 - index % 64));
    for (int step = 0; !starts && step < MARK_WORDS_A_PAGE; step++)
        starts = chunks->marks[MARK_START][--word];
    if (!starts)
        return (struct block){area, long_chunk_at(chunks, address - CHUNK_HEADER).start};
    index = word * 64 + 63 - __builtin_clzll(starts);
    return (struct block){area, chunks->base + index * CHUNK_ALIGNMENT};
}

struct block block_at(const GArray *areas, uint64_t address)
{
    struct area *area = area_at(areas, address);
    return area ? block_in(area, address) : (struct block){0};
}

struct range block_contents(struct block block)
{
    const struct chunks *chunks = block.area->chunks;
    struct range whole = block.area->range;
    if (!chunks && block.area->kind != AREA_BIG_CHUNK)
        return whole;
    if (!chunks || block.start == chunks->top)
        return (struct range){block.start + CHUNK_HEADER, whole.end};

    size_t index = chunk_index(chunks, block.start) + 1, word = index / 64;
    uint64_t starts = chunks->marks[MARK_START][word] & (UINT64_MAX << index % 64);
    for (int step = 0; !starts && step < MARK_WORDS_A_PAGE; step++)
        starts = chunks->marks[MARK_START][++word];
    uint64_t next = starts ? chunks->base + (word * 64 + __builtin_ctzll(starts)) * CHUNK_ALIGNMENT
                           : long_chunk_at(chunks, block.start).end;
    return (struct range){block.start + CHUNK_HEADER, next + sizeof(uint64_t)};
}
