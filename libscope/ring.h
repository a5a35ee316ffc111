/* Jobs, which are tasks that have not started, and the growable double-ended ring that holds them.
 */
#pragma once

#include "sync.h"

#include <string.h>

enum job_flags {
    JOB_COPY = 1,     /* the argument is `copy` */
    JOB_DETAILED = 2, /* the argument is a struct scope_task */
    JOB_DAEMON = 4,
    JOB_SLOT = 8,    /* holds a slot of its scope's limit */
    JOB_SHARED = 16, /* has a handle */
};

/* One cache line, queued by value, so that a plain spawn allocates nothing. */
struct job {
    scope_fn *fn;
    struct scope *scope; /* NULL for a plain call, which is no task */
    const char *site;
    uintptr_t flags;
    union {
        void *arg;

        _Alignas(max_align_t) unsigned char copy[32];
    };
};

/* Its user supplies the lock; `count` alone may be read without. */
struct ring {
    struct job *jobs;
    size_t capacity; /* a power of two, or 0 */
    size_t oldest;
    atomic_size_t count;
};

static inline size_t ring_count(const struct ring *ring)
{
    return load_relaxed(&ring->count);
}

static inline bool ring_full(const struct ring *ring)
{
    return ring_count(ring) == ring->capacity;
}

static inline struct job *ring_at(const struct ring *ring, size_t age)
{
    return &ring->jobs[(ring->oldest + age) & (ring->capacity - 1)];
}

/* Word by word: a wide load of words that were just stored one at a time stalls the processor. */
static inline void job_copy(struct job *to, const struct job *from)
{
    to->fn = from->fn;
    to->scope = from->scope;
    to->site = from->site;
    to->flags = from->flags;
    to->arg = from->arg;
    if (unlikely(from->flags & JOB_COPY))
        memcpy(to->copy, from->copy, sizeof to->copy);
}

/* A stale argument would keep what it points to reachable in a leak checker's eyes. */
static inline void job_forget_argument(struct job *job)
{
    job->arg = NULL;
    if (unlikely(job->flags & JOB_COPY))
        memset(job->copy, 0, sizeof job->copy);
}

static inline void ring_push(struct ring *ring, const struct job *job)
{
    size_t count = ring_count(ring);
    job_copy(ring_at(ring, count), job);
    store_relaxed(&ring->count, count + 1);
}

static inline void job_move(struct job *to, struct job *from)
{
    job_copy(to, from);
    job_forget_argument(from);
}

static inline void ring_take_oldest(struct ring *ring, struct job *job)
{
    job_move(job, ring_at(ring, 0));
    ring->oldest++;
    store_relaxed(&ring->count, ring_count(ring) - 1);
}

/* Fills the gap with the newest job. */
static inline void ring_take(struct ring *ring, size_t age, struct job *job)
{
    size_t newest = ring_count(ring) - 1;
    job_move(job, ring_at(ring, age));
    if (age != newest)
        job_move(ring_at(ring, age), ring_at(ring, newest));
    store_relaxed(&ring->count, newest);
}

/* Makes room for `extra` more jobs. Returns false if memory has run out. */
bool ring_reserve(struct ring *ring, size_t extra);
/* `to` must have room. */
void ring_move_oldest(struct ring *to, struct ring *from, size_t count);
void ring_free(struct ring *ring);
