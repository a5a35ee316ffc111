#include "shim/ledger/regions.h"

#include "shim/ledger/arenas.h"
#include "shim/sys/lock.h"
#include "shim_cpu.h"

#include <string.h>
#include <time.h>

static struct regions {
    atomic_int lock;
    struct region *free, *unused, *arena_end;
} regions;

static struct region *parent_of(const struct region *region)
{
    return (struct region *)region->entry.parent;
}

/* The next that counts the same threads. */
static struct region *counting_parent(const struct region *region)
{
    struct region *parent = parent_of(region);
    return parent && !ledger_region_has_answered(&parent->entry) ? parent : NULL;
}

static struct region *take_slot(void)
{
    struct region *region = regions.free;
    if (region) {
        regions.free = region->next;
        return region;
    }
    if (regions.unused == regions.arena_end) {
        struct ledger_arena *arena = arena_new(0);
        if (!arena)
            return NULL;
        regions.unused = (struct region *)(arena + 1);
        regions.arena_end = regions.unused + (LEDGER_ARENA_SIZE - sizeof *arena) / sizeof *region;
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
    LOCKED(&regions.lock);
    struct region *region = take_slot();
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
    region->references = 1;
    region->threads = 0;
    region->awaited = false;
    region->incomplete = false;
    return region;
}

static void count(struct region *region, int change)
{
    if (ledger_region_has_answered(&region->entry))
        return;
    for (; region; region = counting_parent(region))
        if (atomic_fetch_add(&region->threads, change) == -change && region->awaited)
            kernel(SYS_futex, &region->threads, FUTEX_WAKE_PRIVATE, 1);
}

bool region_await(struct region *region, long milliseconds)
{
    if (!region->threads)
        return true;
    struct timespec deadline;
    kernel(SYS_clock_gettime, CLOCK_MONOTONIC, &deadline);
    long nanoseconds = deadline.tv_nsec + milliseconds * 1000000;
    deadline.tv_sec += nanoseconds / 1000000000;
    deadline.tv_nsec = nanoseconds % 1000000000;

    region->awaited = true;
    for (int threads; (threads = region->threads);)
        if (kernel(SYS_futex, &region->threads, FUTEX_WAIT_BITSET_PRIVATE, threads, &deadline, NULL,
                   FUTEX_BITSET_MATCH_ANY) != 0 &&
            errno != EINTR && errno != EAGAIN)
            return false;
    return true;
}

static void release(struct region *region)
{
    for (; region && --region->references == 0; region = parent_of(region)) {
        region->next = regions.free;
        regions.free = region;
    }
}

void region_close(struct region *region)
{
    LOCKED(&regions.lock);
    region->entry.ended = true;
    if (region->threads && parent_of(region) && ledger_region_has_answered(&region->entry))
        count(parent_of(region), -region->threads);
    release(region);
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
        count(region, 1);
    }
    return region;
}

void region_remove_thread(struct region *region)
{
    if (!region)
        return;
    LOCKED(&regions.lock);
    count(region, -1);
}

void region_release(struct region *region)
{
    if (!region)
        return;
    LOCKED(&regions.lock);
    release(region);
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
        kept->threads = 0;
}
