/* Streams memory through small buffers, on every core. */
#pragma once

#include "analysis/reach/page_index.h"

/* It stays in a core's own cache between the copy and the search. */
enum { SLAB_SIZE = 128 * 1024 };

/* Some pages of one run. */
struct slab {
    struct range range;
    const struct run *run;
};

struct slab_visitor {
    /* Called on any thread, in any order. Eight more bytes follow the slab's own, for a pointer
     * that straddles its end. */
    void (*examine)(const struct slab *slab, const uint8_t *bytes, void *data);
    /* If not NULL: called next, for one slab at a time and in order. */
    void (*follow)(const struct slab *slab, const uint8_t *bytes, void *data);
    void *data;
};

/* Adds a page to an array of struct slab. */
void parallel_read_add_page(GArray *slabs, const struct run *run, uint64_t page);

/* Returns false if some of it could not be read, and was taken as zeroes. */
bool parallel_read(const struct memory *memory, const GArray *slabs,
                   const struct slab_visitor *visitor);
