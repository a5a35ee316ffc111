/* What differs between versions of glibc, among the private structures that proofs read. What does
 * not differ is beside its reader: glibc.c, heap.c and locks.c. docs/glibc.md says how to check a
 * new version against both. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct glibc_layout {
    unsigned first, last; /* the releases that it describes: 36 stands for 2.36 */

    /* malloc */
    size_t fast_bins;           /* in each arena */
    size_t heap_header;         /* the size of heap_info, which starts a thread's heap */
    size_t huge_pages_a_heap;   /* if not 0, glibc.malloc.hugetlb makes heaps this long */
    size_t cache_bins;          /* in each thread's cache */
    bool cache_counts_room;     /* a bin counts its empty places, not its chunks */
    size_t big_chunk_shortfall; /* a chunk with its own mapping records this much less than that */

    /* struct pthread */
    bool joins_on_state;       /* a join sleeps on `joinstate`, not on `tid` */
    bool may_hide_cancel_type; /* it is in `cancelhandling` only if a later fix was backported */
};

/* Oldest first, with no gaps. */
extern const struct glibc_layout glibc_layouts[];
extern const size_t glibc_layout_count;
