/* The tree of regions, and how many threads each has yet to see the end of. */
#pragma once

#include "shim/ledger/ledger.h"
#include "shim/ledger/pile.h"

struct region {
    _Alignas(PILE_ALIGNMENT) struct ledger_region entry;
    uint64_t started;
    struct region *next;    /* begun earlier by the same thread and still open */
    void *_Atomic below;    /* in the pile of free ones */
    const void *task;       /* of libscope, that it was begun in; or NULL */
    atomic_uint references; /* its opener's, its children's and its threads' */
    /* Counts its own threads, and those of regions below that have not answered for them. */
    atomic_int tally;
    atomic_bool awaited;
    bool incomplete; /* there was no memory to record one of its threads */
};
_Static_assert(offsetof(struct region, started) == LEDGER_REGION_STARTED, "the analyser reads it");

/* NULL without memory. `parent`, `name` and `file` may be NULL. */
struct region *region_open(enum ledger_region_kind kind, struct region *parent, const char *name,
                           const char *file, int line);
void region_rename(struct region *region, const char *name);

/* Returns whether its threads have all been finished and joined, or come to be within the time. */
bool region_await(struct region *region, long milliseconds);

/* Marks it as ended, and drops its opener's reference. */
void region_close(struct region *region);

/* The rest accept NULL. */

/* Counts a new thread in the closest region that is still open, and returns a reference to that. */
struct region *region_add_thread(struct region *region);
void region_remove_thread(struct region *region);
void region_release(struct region *region);
void region_note_missed_thread(struct region *region);

bool region_is_within(const struct region *region, const struct region *ancestor);

/* In a fork child, where `kept` and the regions around it stay open, without threads. */
void regions_reset(struct region *kept);
