/* The contexts that setjmp has saved. Coroutines use them to go back to frames that look dead, and
 * glibc scrambles two of their registers, so that marking would not see those as pointers. */
#pragma once

#include "analysis/glibc/glibc.h"
#include "analysis/reach/page_index.h"

struct jump {
    uint64_t address; /* within the jmp_buf */
    uint64_t stack_pointer, frame_pointer;
};

/* Whether the program can go to a saved context. */
bool jumps_are_possible(const struct thread_table *threads);

/* While the index is built. Eight more bytes must follow the page's own. */
bool jumps_may_be_in(const uint8_t *page, uint64_t pointer_guard);

/* After that: sets `jumps` to the program's own, from the pages that have `tag`. False if not even
 * glibc's could be found, which every thread has, so that their layout must be wrong. */
bool jumps_find(const struct thread_table *threads, const struct glibc *glibc,
                const struct page_index *index, uint8_t tag, GArray *jumps);

/* Makes live the dead frames that `jumps` lead to, and with `whole` all others on their stacks.
 * Returns whether there were any; the index has not read them. */
bool jumps_revive_frames(const struct thread_table *threads, const GArray *jumps, GArray *areas,
                         bool whole);
