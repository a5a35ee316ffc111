/* The loops here see every byte of the heap. They have no branches, so that the compiler turns them
 * into vector code. */
#include "analysis/reach/pages.h"

#include "base/each.h"

enum { WORD = sizeof(uint64_t), TOP_BYTE = 5 /* of an address; the two above it are zero */ };

_Static_assert(CPU_ADDRESS_BITS <= POINTER_BYTES * 8, "an address must leave room for a tag");

/* Even with a path: malloc's huge pages have one, as has a stack in shared memory. */
static bool may_hold_blocks(const struct mapping *mapping)
{
    return !mapping->path[0] || mapping->writable;
}

struct clusters clusters_find(const GArray *mappings)
{
    struct range all = {0}, widest_gap = {0};
    FOR_EACH_ELEMENT (const struct mapping, mapping, mappings) {
        if (!may_hold_blocks(mapping))
            continue;
        if (!all.end)
            all.start = widest_gap.start = widest_gap.end = mapping->range.start;
        else if (mapping->range.start - all.end > widest_gap.end - widest_gap.start)
            widest_gap = (struct range){all.end, mapping->range.start};
        all.end = mapping->range.end;
    }
    /* One more, for a pointer just past the end of a block. */
    return (struct clusters){{all.start, widest_gap.end},
                             {widest_gap.start - all.start + 1, all.end - widest_gap.end + 1}};
}

static inline uint64_t in_clusters(uint64_t word, struct clusters clusters)
{
    return (word - clusters.start[0] < clusters.size[0]) |
           (word - clusters.start[1] < clusters.size[1]);
}

CPU_VECTORISED static uint64_t find_in_part(const uint8_t *bytes, struct clusters clusters)
{
    uint64_t bits = 0;
    for (uint64_t i = 0; i < 64; i++)
        bits |= in_clusters(pointer_at(bytes + i * WORD, 0), clusters) << i;
    return bits;
}

struct word_set page_find_pointers(const uint8_t *bytes, struct clusters clusters)
{
    struct word_set words;
    for (size_t part = 0; part < WORD_SET_PARTS; part++)
        words.parts[part] = find_in_part(bytes + part * 64 * WORD, clusters);
    return words;
}

/* Widens the page's range by its words at `offset` from an aligned address. */
CPU_VECTORISED static bool add_words(struct page *page, const uint8_t *bytes, size_t offset,
                                     struct clusters clusters)
{
    const uint64_t mask = pointer_mask(offset);
    int64_t lowest = INT64_MAX, highest = 0;
    for (size_t at = 0; at < INDEX_PAGE; at += WORD) {
        uint64_t word = pointer_at(bytes + offset + at, 1) & mask;
        int64_t keep = -(int64_t)in_clusters(word, clusters);
        int64_t high = (int64_t)word & keep, low = (high - 1) & INT64_MAX;
        lowest = MIN(lowest, low);
        highest = MAX(highest, high);
    }
    page->lowest = MIN(page->lowest, (uint64_t)lowest + 1);
    page->highest = MAX(page->highest, (uint64_t)highest);
    return highest;
}

/* For each offset from an aligned address, a byte that is not zero if some word there has the top
 * bytes of a pointer. This one pass spares most pages seven of the above. */
CPU_VECTORISED static uint64_t find_offsets(const uint8_t *bytes, struct clusters clusters)
{
    typedef uint8_t lanes __attribute__((vector_size(32)));
    typedef uint64_t words __attribute__((vector_size(sizeof(lanes))));
    const lanes untagged = (lanes)((words){0} + ~((uint64_t)UINT8_MAX << TAG_BYTES * 8));
    uint8_t first[2], span[2];
    for (int i = 0; i < 2; i++) {
        first[i] = clusters.start[i] >> TOP_BYTE * 8;
        span[i] = ((clusters.start[i] + clusters.size[i]) >> TOP_BYTE * 8) - first[i];
    }

    lanes found = {0}, top[3];
    for (size_t at = 0; at < INDEX_PAGE; at += sizeof found) {
        __builtin_memcpy(&top[0], bytes + at + TOP_BYTE, sizeof found);
        __builtin_memcpy(&top[1], bytes + at + TOP_BYTE + 1, sizeof found);
        __builtin_memcpy(&top[2], bytes + at + TOP_BYTE + 2, sizeof found);
        found |= (lanes)((((top[1] | top[2]) & untagged) == 0) &
                         (((lanes)(top[0] - first[0]) <= span[0]) |
                          ((lanes)(top[0] - first[1]) <= span[1])));
    }
    words parts = (words)found;
    return parts[0] | parts[1] | parts[2] | parts[3];
}

struct page page_summarise(const uint8_t *bytes, struct clusters clusters)
{
    struct page page = {.lowest = UINT64_MAX};
    add_words(&page, bytes, 0, clusters);
    uint64_t offsets = find_offsets(bytes, clusters);
    for (size_t offset = 1; offset < WORD; offset++)
        if ((uint8_t)(offsets >> offset * 8))
            page.unaligned |= add_words(&page, bytes, offset, clusters) << offset;
    return page;
}

bool page_may_point(const struct page *page, const GArray *targets)
{
    if (page->lowest > page->highest || !targets)
        return page->lowest <= page->highest;
    const struct range *target =
        ranges_from(targets->data, targets->len, sizeof *target, page->lowest);
    return target != &g_array_index(targets, struct range, targets->len) &&
           target->start <= page->highest;
}
