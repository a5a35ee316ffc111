/* The ledger's records, from a thread's creation until it has been finished and joined.
 *
 * At any instruction, a thread may be cancelled, or a signal handler may wait, fork, call back in
 * or never return. Blocking signals would cost system calls for every thread, so records take no
 * lock: each change is one atomic step. A caller that is lost between two steps wastes a record at
 * most, or leaves a count too high, which only means that the analyser is asked. */
#pragma once

#include "shim/ledger/regions.h"
#include "shim/sys/modules.h"

#include <stddef.h>

struct record {
    struct ledger_thread thread;
    uint64_t forebear_number;
    struct record *forebear;        /* which this one holds; or NULL */
    void *_Atomic below;            /* in a pile */
    pthread_t *handle_place;        /* the caller's variable, until the handle is stored there */
    _Atomic uint64_t unpublished;   /* its number; the complement during record_publish; then 0 */
    struct extent not_started_from; /* known to hold no frame of the copy */
    _Atomic uint64_t arrival;       /* higher for a later holder of the same handle */
    _Atomic uint32_t holds;         /* one for its thread, and one for each whose forebear it is */
    uint32_t forebears;             /* how many there are, in a chain */
    uint32_t size_class;
    unsigned char copy[];
};

_Static_assert(offsetof(struct record, forebear_number) == LEDGER_THREAD_FOREBEAR, "as promised");

/* Leak checkers and collectors take only aligned words for pointers, and so see none in a copy. */
_Static_assert(offsetof(struct record, copy) % sizeof(void *), "the copy is out of line");

enum {
    RECORD_USUAL_COPY = LEDGER_MAX_SLOT - sizeof(struct record),
    RECORD_MAX_COPY = LEDGER_ARENA_SIZE - sizeof(struct ledger_arena) - sizeof(struct record),
};

/* A blank record with its number and room for the copy, counted in `region`; or NULL without
 * memory. */
struct record *record_new(size_t copy_size, struct region *region);

/* Keeps the creator's record for as long as this one, so that the analyser can tell under which
 * call a thread's creator was started. `creator` is the caller's own record, or NULL. */
void record_set_creator(struct record *record, struct record *creator);

/* That of the latest record; or 1, which is the first thread's. */
uint64_t records_newest_number(void);

/* For a thread that could not be started. */
void record_discard(struct record *record);

/* Stores the handle for the creator, and makes the record findable by it. The creator and the new
 * thread both call this, and the later changes nothing: by then the caller's variable may be freed
 * and the record may be another thread's, which `number` tells. */
void record_publish(struct record *record, uint64_t number, pthread_t handle);

/* The record of a joinable thread, or NULL. It stays valid until record_release. */
struct record *record_find(pthread_t handle);

void record_finish(struct record *record);

/* Notes LEDGER_CUT_SHORT. */
void record_cut_short(struct record *record);

/* Notes LEDGER_JOINED or LEDGER_DETACHED. Accepts NULL. */
void record_release(struct record *record, enum ledger_flag how);

/* Marks a thread as deliberate. Returns false if it has no record. */
bool records_mark_deliberate(pthread_t handle);

/* The same for those of `region`, or for all if that is NULL. */
void records_mark_all_deliberate(const struct region *region, const struct record *except);

/* Whether any thread may still be running or unjoined. */
bool records_outstanding(void);

/* In a fork child. The parent's records stay readable, to name the owners of inherited locks. */
void records_reset(void);
