#include "sched/ring.h"

#include <stdlib.h>

enum { MIN_CAPACITY = 16 };

bool scope__ring_reserve(struct ring *ring, size_t extra)
{
    size_t count = ring_count(ring);
    if (count + extra <= ring->capacity)
        return true;
    size_t capacity = MIN_CAPACITY;
    while (capacity < count + extra)
        capacity *= 2;
    struct job *jobs = aligned_alloc(CACHE_LINE, capacity * sizeof *jobs);
    if (!jobs)
        return false;
    for (size_t age = 0; age < count; age++)
        job_move(&jobs[age], ring_at(ring, age));
    free(ring->jobs);
    ring->jobs = jobs;
    ring->capacity = capacity;
    ring->oldest = 0;
    return true;
}

void scope__ring_move_oldest(struct ring *to, struct ring *from, size_t count)
{
    enum { PREFETCH_AHEAD = 16 };
    size_t end = ring_count(to);
    for (size_t age = 0; age < count && age < PREFETCH_AHEAD; age++)
        prefetch_to_write(ring_at(from, age));
    for (size_t age = 0; age < count; age++) {
        if (age + PREFETCH_AHEAD < count)
            prefetch_to_write(ring_at(from, age + PREFETCH_AHEAD));
        job_move(ring_at(to, end + age), ring_at(from, age));
    }
    from->oldest += count;
    store_relaxed(&from->count, ring_count(from) - count);
    store_relaxed(&to->count, end + count);
}

void scope__ring_free(struct ring *ring)
{
    free(ring->jobs);
    ring->jobs = NULL;
    ring->capacity = 0;
}
