#include "ring.h"

#include <stdlib.h>

enum { MIN_CAPACITY = 16 };

bool ring_reserve(struct ring *ring, size_t extra)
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

void ring_free(struct ring *ring)
{
    free(ring->jobs);
    ring->jobs = NULL;
    ring->capacity = 0;
}
