/* One pass over the written memory that notes, for each page, where its pointers lead. Searches
 * then read only the pages that can matter to them, and no copy of the heap is ever kept. */
#pragma once

#include "analysis/areas.h"

struct page {
    uint64_t lowest, highest; /* of its pointers; lowest is the greater if it has none */
    bool unaligned;           /* some may lie at odd offsets, as in a packed struct */
    bool big_chunk;           /* it starts like a chunk that has a mapping to itself */
};

/* Written pages that follow each other. */
struct run {
    struct range range;
    struct page *pages;
};

struct survey {
    struct memory *memory;
    GArray *runs; /* struct run, in address order */
    size_t bytes;
};

/* Also walks the heaps among `areas`. Returns NULL, or why it could not see all written memory. */
const char *survey_take(struct survey *survey, struct memory *memory, GArray *areas);
void survey_clear(struct survey *survey);

static inline struct page *run_page(const struct run *run, uint64_t address)
{
    return &run->pages[(address - run->range.start) / CPU_PAGE];
}

/* Whether the page may point into any of `targets`, a sorted array of struct range; or anywhere, if
 * that is NULL. */
bool page_may_point(const struct page *page, const GArray *targets);

/* The pointer that may lie at `bytes`, which the program has at `address`. Aligned ones may carry a
 * tag in the bits that addresses do not use. */
static inline uint64_t pointer_at(const uint8_t *bytes, uint64_t address)
{
    uint64_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return address % sizeof word ? word : word & CPU_ADDRESS_MASK;
}
