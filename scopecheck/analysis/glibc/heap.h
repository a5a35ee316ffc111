/* glibc's malloc. Each step checks what it reads, and leaves as a root whatever does not add up.
 * All of it needs a version of glibc whose layout is known. */
#pragma once

#include "analysis/reach/page_index.h"

struct heap {
    GArray *arenas;      /* their addresses */
    const char *foreign; /* the module whose malloc replaces glibc's; or NULL */
};

/* Before the index: adds each arena's heaps, and the arenas themselves as ignored. */
void heap_add_areas(struct heap *heap, struct process *process, GArray *areas);

/* During the index: follows the chunks whose headers lie in `range`, which `bytes` holds. */
void heap_walk(struct chunks *chunks, struct range range, const uint8_t *bytes);
bool heap_looks_like_big_chunk(const uint8_t *page);

/* After it: gives up on heaps that did not parse, marks the chunks that malloc has cached as free,
 * and adds the big ones. */
void heap_finish(const struct heap *heap, struct process *process, const struct page_index *index,
                 GArray *areas);

void heap_clear(struct heap *heap);
