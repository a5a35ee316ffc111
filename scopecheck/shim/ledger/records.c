#include "shim/ledger/records.h"

#include "shim/ledger/handles.h"
#include "shim/ledger/ledger.h"
#include "shim/ledger/slots.h"
#include "shim_cpu.h"

#include <linux/futex.h>

/* Threads that have ended are remembered for a while: one may have left a lock held. */
enum { RETIRED_KEPT = 64 };

/* Threads may start their successors for ever, so only the first of a line are kept. */
enum { MOST_FOREBEARS = 8 };

EXPORT struct ledger scopecheck_ledger = {.version = LEDGER_VERSION, .machine = CPU_ELF_MACHINE};

static struct records {
    _Atomic uint64_t created, retirements;
    struct record *_Atomic retired[RETIRED_KEPT];
    struct pile lingering; /* pushed out of `retired` before their threads were gone */
} records;

/* Also counts, for good, each thread that has no record. A fork child uses the other count, since
 * it may have been forked by a handler that interrupted a change to this one. */
static atomic_size_t *outstanding(uint32_t generation)
{
    static atomic_size_t counts[2];
    return &counts[generation % 2];
}

static struct region *region_of(const struct record *record)
{
    return (struct region *)record->thread.region;
}

static void drop_record(struct record *record)
{
    while (record && --record->holds == 0) {
        struct record *forebear = record->forebear;
        struct region *region = region_of(record);
        slot_give(record);
        region_release(region);
        record = forebear;
    }
}

struct record *record_new(size_t copy_size, struct region *region)
{
    uint32_t generation = scopecheck_ledger.generation;
    ++*outstanding(generation);
    struct record *record = slot_take(copy_size);
    if (!record) {
        region_note_missed_thread(region);
        return NULL;
    }
    atomic_store_explicit(&record->holds, 1, memory_order_relaxed);
    record->thread.generation = generation;
    record->thread.number = ++records.created + 1; /* the first thread is 1 */
    record->thread.region = (uintptr_t)region_add_thread(region);
    record->thread.copy_offset = offsetof(struct record, copy);
    atomic_store_explicit(&record->unpublished, record->thread.number, memory_order_relaxed);
    return record;
}

void record_set_creator(struct record *record, struct record *creator)
{
    if (!creator)
        return;
    struct record *forebear = creator->forebears < MOST_FOREBEARS ? creator : creator->forebear;
    forebear->holds++;
    record->forebear = forebear;
    record->forebears = forebear->forebears + 1;
    record->forebear_number = forebear->thread.number;
    record->thread.flags |= LEDGER_FOREBEAR;
}

uint64_t records_newest_number(void)
{
    return records.created + 1;
}

/* glibc's own record of the thread is gone by now, and ours must not hide a leak. */
static void forget_pointers(struct record *record)
{
    record->thread.argument = 0;
    record->handle_place = NULL;
}

void record_discard(struct record *record)
{
    --*outstanding(record->thread.generation);
    region_remove_thread(region_of(record));
    forget_pointers(record);
    drop_record(record);
}

/* Returns false if the other caller has not finished in about five seconds. That takes it a few
 * instructions, so a signal handler must have carried it off, or have forked. */
static bool await_publisher(struct record *record, uint64_t claim)
{
    enum { SPINS = 200, NAPS = 50000, NAP_NANOSECONDS = 50000 };
    KEEP_ERRNO;
    int patience = record->thread.generation == scopecheck_ledger.generation ? SPINS + NAPS : 0;
    for (int looks = 0; looks < patience && record->unpublished == claim; looks++)
        if (looks < SPINS)
            cpu_relax();
        else
            kernel(SYS_futex, &record->unpublished, FUTEX_WAIT_PRIVATE, (uint32_t)claim,
                   &(struct timespec){.tv_nsec = NAP_NANOSECONDS});
    return record->unpublished != claim;
}

/* A record's first two fields, which change together. */
struct progress {
    _Alignas(uint64_t) uint32_t state;
    uint32_t flags;
} __attribute__((may_alias));
_Static_assert(offsetof(struct ledger_thread, flags) == offsetof(struct progress, flags), "alike");

static bool is_done(struct progress progress)
{
    return progress.flags & LEDGER_JOINED ||
           (progress.flags & LEDGER_DETACHED && !(progress.flags & LEDGER_CUT_SHORT) &&
            progress.state == LEDGER_FINISHED);
}

/* A handle's last thread is gone, even if it was cancelled just as it came to tell us. Such a
 * record stays as it is; any other may be reused at any moment, but then not with this handle. */
static void finish_if_lost(struct record *last, pthread_t handle)
{
    if (!last)
        return;
    struct progress progress;
    __atomic_load((struct progress *)&last->thread, &progress, __ATOMIC_ACQUIRE);
    if (progress.flags & LEDGER_DETACHED && progress.state != LEDGER_FREE && !is_done(progress) &&
        last->thread.handle == handle && !last->unpublished)
        record_finish(last);
}

void record_publish(struct record *record, uint64_t number, pthread_t handle)
{
    uint64_t seen = number, claim = ~number;
    if (!atomic_compare_exchange_strong(&record->unpublished, &seen, claim) &&
        (seen != claim || await_publisher(record, claim)))
        return;
    cpu_store_once(&record->handle_place, handle);
    record->thread.handle = handle;
    finish_if_lost(handles_find(handle), handle);
    handles_add(record);
    atomic_store_explicit(&record->unpublished, 0, memory_order_release);
}

struct record *record_find(pthread_t handle)
{
    struct record *record = handles_find(handle);
    return record && !(record->thread.flags & LEDGER_DETACHED) ? record : NULL;
}

/* A detached thread reports its end before its destructors run, and one of them may hang. */
static void free_once_gone(struct record *record, struct pile *otherwise)
{
    KEEP_ERRNO;
    if (record->thread.flags & LEDGER_JOINED ||
        kernel(SYS_tgkill, scopecheck_ledger.pid, record->thread.tid, 0) != 0)
        drop_record(record);
    else
        PILE_PUSH(otherwise, record);
}

static void free_lingering(void)
{
    struct pile left = {0};
    for (struct record *record; (record = PILE_POP(&records.lingering, struct record));)
        free_once_gone(record, &left);
    for (struct record *record; (record = PILE_POP(&left, struct record));)
        PILE_PUSH(&records.lingering, record);
}

static void retire(struct record *record)
{
    handles_remove(record);
    forget_pointers(record);
    size_t place = records.retirements++ % RETIRED_KEPT;
    struct record *oldest = atomic_exchange(&records.retired[place], record);
    if (oldest)
        free_once_gone(oldest, &records.lingering);
    if (place == 0)
        free_lingering();
}

static bool counts_in_region(struct progress progress)
{
    return !is_done(progress) && !(progress.flags & LEDGER_DELIBERATE);
}

/* Whoever makes a change also draws its consequences, so each is drawn once. */
static void advance(struct record *record, bool finished, uint32_t flags)
{
    struct progress *progress = (struct progress *)&record->thread, before, after;
    uint32_t generation = record->thread.generation;
    struct region *region = region_of(record);
    __atomic_load(progress, &before, __ATOMIC_ACQUIRE);
    do {
        if (generation != scopecheck_ledger.generation || before.state == LEDGER_FREE ||
            is_done(before))
            return;
        after = (struct progress){finished ? LEDGER_FINISHED : before.state, before.flags | flags};
    } while (!__atomic_compare_exchange(progress, &before, &after, true, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE));
    if (is_done(after))
        --*outstanding(generation);
    if (counts_in_region(before) && !counts_in_region(after))
        region_remove_thread(region);
    if (is_done(after))
        retire(record);
}

void record_finish(struct record *record)
{
    advance(record, true, 0);
}

void record_cut_short(struct record *record)
{
    advance(record, false, LEDGER_CUT_SHORT);
}

void record_release(struct record *record, enum ledger_flag how)
{
    if (record)
        advance(record, how == LEDGER_JOINED, how);
}

bool records_mark_deliberate(pthread_t handle)
{
    struct record *record = handles_find(handle);
    if (record)
        advance(record, false, LEDGER_DELIBERATE);
    return record;
}

struct selection {
    const struct region *region;
    const struct record *except;
};

static void mark_if_selected(struct record *record, void *data)
{
    const struct selection *selection = data;
    if (record != selection->except &&
        (!selection->region || region_is_within(region_of(record), selection->region)))
        advance(record, false, LEDGER_DELIBERATE);
}

void records_mark_all_deliberate(const struct region *region, const struct record *except)
{
    handles_visit(mark_if_selected, &(struct selection){region, except});
}

bool records_outstanding(void)
{
    return *outstanding(scopecheck_ledger.generation) != 0;
}

void records_reset(void)
{
    records = (struct records){0};
    *outstanding(scopecheck_ledger.generation) = 0;
    slots_reset();
    handles_reset();
}
