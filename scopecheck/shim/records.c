#include "shim/records.h"

#include "shim/arenas.h"
#include "shim/lock.h"

#include <stddef.h>

enum {
    MIN_SLOT = 512,
    SIZE_CLASSES = 8,
    BUCKET_BITS = 10,
    /* Threads that have ended are remembered for a while: one may have left a lock held. */
    RETIRED_KEPT = 64,
};
_Static_assert(MIN_SLOT << (SIZE_CLASSES - 1) == LEDGER_MAX_SLOT, "the classes cover every size");

EXPORT struct ledger scopecheck_ledger = {.version = LEDGER_VERSION};

static struct records {
    atomic_int lock;
    atomic_size_t outstanding; /* also counts, for good, each thread that has no record */
    uint64_t created;
    struct ledger_arena *filling[SIZE_CLASSES];
    struct record *free[SIZE_CLASSES];
    struct record *oldest_retired, *newest_retired;
    size_t retired;
    struct record **buckets;
} records;

static bool make_buckets(void)
{
    struct ledger_arena *arena = arena_new(0);
    records.buckets = arena ? (struct record **)(arena + 1) : NULL;
    return arena;
}

static struct record **bucket(pthread_t handle)
{
    return &records.buckets[handle * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static struct record *take_slot(unsigned size_class)
{
    struct record *record = records.free[size_class];
    if (record) {
        records.free[size_class] = record->next;
        return record;
    }
    size_t size = (size_t)MIN_SLOT << size_class;
    struct ledger_arena **arena = &records.filling[size_class];
    if (!*arena || (*arena)->slots_used == (LEDGER_ARENA_SIZE - sizeof **arena) / size)
        *arena = arena_new(size);
    return *arena ? (struct record *)((char *)(*arena + 1) + (*arena)->slots_used++ * size) : NULL;
}

static struct region *region_of(const struct record *record)
{
    return (struct region *)record->thread.region;
}

static void leave_region(const struct record *record)
{
    if (!(record->thread.flags & LEDGER_DELIBERATE))
        region_remove_thread(region_of(record));
}

static void give_slot(struct record *record)
{
    record->thread.state = LEDGER_FREE;
    region_release(region_of(record));
    record->next = records.free[record->size_class];
    records.free[record->size_class] = record;
}

struct record *record_new(size_t copy_size, struct region *region)
{
    unsigned size_class = 0;
    while ((size_t)MIN_SLOT << size_class < sizeof(struct record) + copy_size)
        size_class++;

    lock(&records.lock);
    records.outstanding++;
    struct record *record = records.buckets || make_buckets() ? take_slot(size_class) : NULL;
    if (record)
        *record = (struct record){
            .thread = {.generation = scopecheck_ledger.generation,
                       .number = ++records.created + 1, /* the first thread is 1 */
                       .region = (uintptr_t)region_add_thread(region),
                       .copy_offset = offsetof(struct record, copy)},
            .size_class = size_class,
        };
    else
        region_note_missed_thread(region);
    unlock(&records.lock);
    return record;
}

void record_discard(struct record *record)
{
    lock(&records.lock);
    records.outstanding--;
    leave_region(record);
    give_slot(record);
    unlock(&records.lock);
}

void record_publish(struct record *record, uint64_t number, pthread_t handle)
{
    lock(&records.lock);
    if (record->thread.number == number && record->handle_place) {
        *record->handle_place = handle;
        record->handle_place = NULL;
        record->thread.handle = handle;
        /* At the head: a handle is reused before the joiner of its last thread gets back to us. */
        record->next = *bucket(handle);
        *bucket(handle) = record;
    }
    unlock(&records.lock);
}

static struct record *look_up(pthread_t handle)
{
    struct record *record = records.buckets ? *bucket(handle) : NULL;
    while (record && record->thread.handle != handle)
        record = record->next;
    return record;
}

struct record *record_find(pthread_t handle)
{
    lock(&records.lock);
    struct record *record = look_up(handle);
    if (record && record->thread.flags & LEDGER_DETACHED)
        record = NULL;
    unlock(&records.lock);
    return record;
}

static void enqueue_retired(struct record *record)
{
    record->next = NULL;
    *(records.retired++ ? &records.newest_retired->next : &records.oldest_retired) = record;
    records.newest_retired = record;
}

/* A detached thread reports its end before its destructors run, and one of them may hang. */
static bool has_ended(const struct record *record)
{
    KEEP_ERRNO;
    return record->thread.flags & LEDGER_JOINED ||
           kernel(SYS_tgkill, scopecheck_ledger.pid, record->thread.tid, 0) != 0;
}

static void retire(struct record *record)
{
    struct record **link = bucket(record->thread.handle);
    while (*link != record)
        link = &(*link)->next;
    *link = record->next;
    records.outstanding--;
    leave_region(record);
    enqueue_retired(record);

    /* Two for each one added, so that the queue shrinks again after a burst. */
    for (int i = 0; i < 2 && records.retired > RETIRED_KEPT; i++) {
        struct record *oldest = records.oldest_retired;
        records.oldest_retired = oldest->next;
        records.retired--;
        if (has_ended(oldest))
            give_slot(oldest);
        else
            enqueue_retired(oldest);
    }
}

static bool is_done(const struct record *record)
{
    return record->thread.flags & LEDGER_JOINED ||
           (record->thread.flags & LEDGER_DETACHED && record->thread.state == LEDGER_FINISHED);
}

static void advance(struct record *record, bool finished, uint32_t flags)
{
    lock(&records.lock);
    if (record->thread.generation == scopecheck_ledger.generation && !is_done(record)) {
        record->thread.flags |= flags;
        if (finished)
            record->thread.state = LEDGER_FINISHED;
        if (is_done(record))
            retire(record);
    }
    unlock(&records.lock);
}

void record_finish(struct record *record)
{
    advance(record, true, 0);
}

void record_release(struct record *record, enum ledger_flag how)
{
    if (record)
        advance(record, how == LEDGER_JOINED, how);
}

static void excuse(struct record *record)
{
    leave_region(record);
    record->thread.flags |= LEDGER_DELIBERATE;
}

bool records_excuse(pthread_t handle)
{
    lock(&records.lock);
    struct record *record = look_up(handle);
    if (record)
        excuse(record);
    unlock(&records.lock);
    return record;
}

void records_excuse_all(const struct region *region, const struct record *except)
{
    lock(&records.lock);
    for (size_t i = 0; records.buckets && i < 1 << BUCKET_BITS; i++)
        for (struct record *record = records.buckets[i]; record; record = record->next)
            if (record != except && (!region || region_is_within(region_of(record), region)))
                excuse(record);
    unlock(&records.lock);
}

bool records_outstanding(void)
{
    return records.outstanding != 0;
}

void records_reset(void)
{
    records = (struct records){0};
}
