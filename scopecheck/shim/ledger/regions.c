#include "shim/ledger/regions.h"

#include "shim/ledger/arenas.h"
#include "shim/sys/lock.h"
#include "shim_cpu.h"

#include <string.h>
#include <time.h>

/* A tally has this flag beside its count, so that one atomic step tells whether a change to the
 * count came in time to be passed on to the regions around. */
enum { ANSWERED = 1, ONE_THREAD = 2 };

/* Holding the lock costs two system calls, so it is taken only to add a thread, to close a region
 * that is still in use, and to get fresh memory. */
static struct regions {
    atomic_int lock;
    struct pile free;
    struct region *unused, *arena_end;
} regions;

static struct region *parent_of(const struct region *region)
{
    return (struct region *)region->entry.parent;
}

static struct region *take_unused(void)
{
    LOCKED(&regions.lock);
    if (regions.unused == regions.arena_end) {
        struct ledger_arena *arena = arena_new(0);
        if (!arena)
            return NULL;
        regions.unused = (struct region *)(arena + 1);
        regions.arena_end =
            regions.unused + (LEDGER_ARENA_SIZE - sizeof *arena) / sizeof(struct region);
    }
    return regions.unused++;
}

/* The end of a path or of a test's qualified name says more than the start. */
static void copy_tail(char *to, size_t size, const char *text)
{
    size_t length = text ? strlen(text) : 0, kept = length < size ? length : size - 1;
    to[kept] = '\0';
    if (kept)
        cpu_copy(to, text + length - kept, kept);
}

void region_rename(struct region *region, const char *name)
{
    copy_tail(region->entry.name, sizeof region->entry.name, name);
}

struct region *region_open(enum ledger_region_kind kind, struct region *parent, const char *name,
                           const char *file, int line)
{
    struct region *region = PILE_POP(&regions.free, struct region) ?: take_unused();
    if (!region)
        return NULL;
    if (parent)
        parent->references++;

    region->entry.parent = (uintptr_t)parent;
    region->entry.kind = kind;
    region->entry.ended = false;
    region->entry.line = line;
    region_rename(region, name);
    copy_tail(region->entry.file, sizeof region->entry.file, file);
    /* No other thread has it yet. */
    atomic_store_explicit(&region->references, 1, memory_order_relaxed);
    atomic_store_explicit(&region->tally, 0, memory_order_relaxed);
    atomic_store_explicit(&region->awaited, false, memory_order_relaxed);
    region->incomplete = false;
    return region;
}

/* A thread that leaves is taken from each region after the one below it, so for a moment an outer
 * count may be too high, but is never too low. */
static void count(struct region *region, int change)
{
    for (; region; region = parent_of(region)) {
        int before = atomic_fetch_add(&region->tally, change);
        if (before & ANSWERED)
            return;
        if (before == -change && region->awaited)
            kernel(SYS_futex, &region->tally, FUTEX_WAKE_PRIVATE, 1);
    }
}

bool region_await(struct region *region, long milliseconds)
{
    if (!region->tally)
        return true;
    struct timespec deadline;
    kernel(SYS_clock_gettime, CLOCK_MONOTONIC, &deadline);
    long nanoseconds = deadline.tv_nsec + milliseconds * 1000000;
    deadline.tv_sec += nanoseconds / 1000000000;
    deadline.tv_nsec = nanoseconds % 1000000000;

    region->awaited = true;
    for (int tally; (tally = region->tally);)
        if (kernel(SYS_futex, &region->tally, FUTEX_WAIT_BITSET_PRIVATE, tally, &deadline, NULL,
                   FUTEX_BITSET_MATCH_ANY) != 0 &&
            errno != EINTR && errno != EAGAIN)
            return false;
    return true;
}

void region_release(struct region *region)
{
    while (region && --region->references == 0) {
        struct region *parent = parent_of(region);
        PILE_PUSH(&regions.free, region);
        region = parent;
    }
}

static void end_while_in_use(struct region *region)
{
    LOCKED(&regions.lock);
    region->entry.ended = true;
    if (ledger_region_has_answered(&region->entry))
        count(parent_of(region), -atomic_fetch_or(&region->tally, ANSWERED));
}

void region_close(struct region *region)
{
    /* A new reference can only come from the holder of an old one. */
    if (region->references > 1)
        end_while_in_use(region);
    else
        region->entry.ended = true;
    region_release(region);
}

struct region *region_add_thread(struct region *region)
{
    if (!region)
        return NULL;
    LOCKED(&regions.lock);
    while (region && region->entry.ended)
        region = parent_of(region);
    if (region) {
        region->references++;
        count(region, ONE_THREAD);
    }
    for (struct region *around = region; around; around = parent_of(around))
        around->started++;
    return region;
}

void region_remove_thread(struct region *region)
{
    KEEP_ERRNO;
    count(region, -ONE_THREAD);
}

void region_note_missed_thread(struct region *region)
{
    for (; region; region = parent_of(region))
        region->incomplete = true;
}

bool region_is_within(const struct region *region, const struct region *ancestor)
{
    while (region && region != ancestor)
        region = parent_of(region);
    return region;
}

void regions_reset(struct region *kept)
{
    regions = (struct regions){0};
    for (; kept; kept = parent_of(kept))
        kept->tally &= ANSWERED;
}
