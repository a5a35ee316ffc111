/* Divides the address space into blocks. Written memory that lies in no area is a root. */
#pragma once

#include "analysis/threads/thread_table.h"

enum area_kind {
    AREA_ROOT,       /* was taken for something else, and turned out not to be */
    AREA_IGNORED,    /* the shim's and the allocator's own memory */
    AREA_HEAP,       /* chunks of malloc, each a block */
    AREA_BIG_CHUNK,  /* one chunk with a mapping to itself */
    AREA_STACK,      /* live frames */
    AREA_DEAD_STACK, /* frames that have returned */
    AREA_TLS,
    AREA_DESCRIPTOR,
};

/* One bit for each block. */
enum mark {
    MARK_START,
    MARK_FREE,
    MARK_WATCHED,
    MARK_RELEVANT,
    MARK_REACHED,
    MARK_PENDING,
    MARK_OPAQUE, /* it can be reached, but leads nowhere */
    MARKS
};

enum {
    CHUNK_ALIGNMENT = 16,
    CHUNK_HEADER = 16,
    MARK_WORDS_A_PAGE = CPU_PAGE / CHUNK_ALIGNMENT / 64,
};

/* A heap's marks have a bit for every address where a chunk could start, counted from `base`. */
struct chunks {
    uint64_t base; /* of the heap's first page */
    uint64_t *marks[MARKS];
    GArray *long_chunks; /* struct range: those longer than a page, whose ends are far to seek */
    uint64_t top;        /* the chunk that ends the heap */
    uint64_t next, last; /* the walk's progress */
};

struct area {
    struct range range;
    enum area_kind kind;
    struct subject *thread; /* whose it is; or NULL */
    bool unread;            /* its contents cannot matter */
    uint8_t marks;          /* of an area that is one block */
    struct chunks *chunks;  /* of a heap */
};

struct block {
    struct area *area; /* NULL if there is no such block */
    uint64_t start;    /* the chunk's, or the area's */
};

GArray *areas_new(void);
void areas_add(GArray *areas, struct area area);

/* To be called after adding. Returns false if two areas overlap, so that neither can be trusted. */
bool areas_sort(GArray *areas);

struct area *area_at(const GArray *areas, uint64_t address);

/* The first area that ends after `address`, or the array's end. */
const struct area *areas_from(const GArray *areas, uint64_t address);

/* NULL if there is no room for its marks. */
struct chunks *chunks_new(struct range heap, uint64_t top);

/* The block of `area` that a pointer to `address` gives access to. */
struct block block_in(struct area *area, uint64_t address);
struct block block_at(const GArray *areas, uint64_t address);

/* The bytes that the program may use. */
struct range block_contents(struct block block);

static inline size_t chunk_index(const struct chunks *chunks, uint64_t chunk)
{
    return (chunk - chunks->base) / CHUNK_ALIGNMENT;
}

static inline void chunk_mark(struct chunks *chunks, uint64_t chunk, enum mark mark)
{
    size_t index = chunk_index(chunks, chunk);
    chunks->marks[mark][index / 64] |= UINT64_C(1) << index % 64;
}

static inline bool block_has(struct block block, enum mark mark)
{
    const struct chunks *chunks = block.area->chunks;
    if (!chunks)
        return block.area->marks >> mark & 1;
    size_t index = chunk_index(chunks, block.start);
    return chunks->marks[mark][index / 64] >> index % 64 & 1;
}

static inline void block_mark(struct block block, enum mark mark)
{
    if (block.area->chunks)
        chunk_mark(block.area->chunks, block.start, mark);
    else
        block.area->marks |= 1 << mark;
}

/* The chunk in whose header `address` lies, if any. An array that is indexed from 1 is held so. The
 * header's first byte does not count: malloc leaves that address in its variables and on stacks. */
static inline struct block block_just_after(struct area *area, uint64_t address)
{
    struct block block = {area, address - address % CHUNK_ALIGNMENT};
    return area->chunks && block.start != address && block_has(block, MARK_START)
               ? block
               : (struct block){0};
}
