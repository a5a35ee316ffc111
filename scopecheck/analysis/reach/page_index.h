/* One pass over the written memory that notes, for each page, where its pointers lead. Searches
 * then read only the pages that can matter to them, and no copy of the heap is ever kept. */
#pragma once

#include "analysis/reach/areas.h"
#include "analysis/reach/pages.h"

/* Written pages that follow each other. */
struct run {
    struct range range;
    struct page *pages;
};

struct page_index {
    struct memory *memory;
    GArray *runs; /* struct run, in address order */
    size_t bytes;
    struct clusters clusters;
};

/* Also walks the heaps among `areas`, and looks for jump buffers unless `pointer_guard` is 0.
 * Returns NULL, or why it could not see all written memory. */
const char *page_index_build(struct page_index *index, struct memory *memory, GArray *areas,
                             uint64_t pointer_guard);
void page_index_clear(struct page_index *index);

static inline struct page *run_page(const struct run *run, uint64_t address)
{
    return &run->pages[(address - run->range.start) / CPU_PAGE];
}
