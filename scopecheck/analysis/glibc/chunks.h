/* Walks the chunks of one of malloc's heaps, from header to header, and makes a block of each. */
#pragma once

#include "analysis/reach/areas.h"

/* As in glibc's malloc.c, in every version that glibc_layouts has. A header is the size of the
 * chunk before, which that one may use while it is allocated, and then the chunk's own size. */
enum {
    CHUNK_ALIGNMENT = 16,
    CHUNK_HEADER = 16,
    CHUNK_OVERHANG = 8,
    MIN_CHUNK = 32,

    PREVIOUS_IN_USE = 1,
    HAS_OWN_MAPPING = 2,
    IN_OTHER_ARENA = 4,
    SIZE_FLAGS = 7,
};

struct chunk_walk {
    struct range heap;
    struct block_map *map; /* the area's; its last block is the top chunk */
    uint64_t next, previous;
};

/* Follows the chunks whose headers lie in `range`, which `bytes` holds. */
void chunks_walk(struct chunk_walk *walk, struct range range, const uint8_t *bytes);

/* Whether every header made sense, up to the top chunk. */
static inline bool chunks_were_walked(const struct chunk_walk *walk)
{
    return walk->next == walk->map->last + 1;
}
