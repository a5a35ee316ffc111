/* The ledger's records, from a thread's creation until it has been finished and joined. */
#pragma once

#include "shim/regions.h"

struct record {
    struct ledger_thread thread;
    struct record *next;     /* in a bucket, the retired queue or a free list */
    pthread_t *handle_place; /* the caller's variable, until the handle has been stored there */
    unsigned size_class;
    unsigned char copy[];
};

enum { RECORD_MAX_COPY = LEDGER_MAX_SLOT - sizeof(struct record) };

/* A blank record with its number and room for the copy, counted in `region`; or NULL without
 * memory. */
struct record *record_new(size_t copy_size, struct region *region);

/* For a thread that could not be started. */
void record_discard(struct record *record);

/* Stores the handle for the creator, and makes the record findable by it. The creator and the new
 * thread both call this, and the later does nothing: by then the caller's variable may be freed and
 * the record may be another thread's, which `number` tells. */
void record_publish(struct record *record, uint64_t number, pthread_t handle);

/* The record of a joinable thread, or NULL. It stays valid until record_release. */
struct record *record_find(pthread_t handle);

void record_finish(struct record *record);

/* Notes LEDGER_JOINED or LEDGER_DETACHED. Accepts NULL. */
void record_release(struct record *record, enum ledger_flag how);

/* Marks a thread as deliberate. Returns false if it has no record. */
bool records_excuse(pthread_t handle);

/* The same for those of `region`, or for all if that is NULL. */
void records_excuse_all(const struct region *region, const struct record *except);

/* Whether any thread may still be running or unjoined. Takes no lock. */
bool records_outstanding(void);

/* In a fork child. The parent's records stay readable, to name the owners of inherited locks. */
void records_reset(void);
