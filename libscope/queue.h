/*
 * One thread's jobs. The owner pushes and pops the newest, and thieves take the oldest.
 *
 * An atomic instruction costs as much as the rest of a spawn, so a queue that thieves have long
 * left alone turns private: its owner then locks it with plain stores, and the next thief pays for
 * both with heavy_fence().
 */
#pragma once

#include "state.h"

void queue_lock_as_thief(struct queue *queue);
void queue_lock_slowly(struct queue *queue);

static inline void queue_unlock_as_thief(struct queue *queue)
{
    spin_unlock(&queue->lock);
}

/* Returns what queue_unlock() needs. */
static inline bool queue_lock(struct queue *queue)
{
    if (likely(load_relaxed(&queue->private))) {
        store_relaxed(&queue->owner_inside, true);
        light_fence();
        if (likely(load_relaxed(&queue->private)))
            return true;
        store_release(&queue->owner_inside, false);
    }
    queue_lock_slowly(queue);
    return false;
}

static inline void queue_unlock(struct queue *queue, bool private)
{
    announce_release(&queue->lock);
    store_release(private ? &queue->owner_inside : &queue->lock.held, false);
}

static inline void queue_append(struct queue *queue, const struct job *job)
{
    enum { PREFETCH_AHEAD = 8 };
    size_t count = ring_count(&queue->ring);
    if (!count)
        store_relaxed(&queue->refills, load_relaxed(&queue->refills) + 1);
    ring_push(&queue->ring, job);
    prefetch_to_write(ring_at(&queue->ring, count + PREFETCH_AHEAD)); /* a thief wrote there last */
}

/* Fails if the queue is full, or if the pool must be told of it. */
static inline __attribute__((always_inline)) bool queue_try_push(struct queue *queue,
                                                                 const struct job *job)
{
    bool private = queue_lock(queue);
    bool ready = load_relaxed(&queue->listed) && !ring_full(&queue->ring);
    if (likely(ready))
        queue_append(queue, job);
    queue_unlock(queue, private);
    return ready;
}

/* Takes the newest job; with `only`, one of the few newest that belongs to this scope's join. */
static inline __attribute__((always_inline)) bool
queue_pop(struct queue *queue, const struct scope *only, struct job *job)
{
    enum { SEARCH_DEPTH = 16 };
    if (!ring_count(&queue->ring))
        return false;
    bool found = false;
    bool private = queue_lock(queue);
    size_t count = ring_count(&queue->ring);
    for (size_t age = count; !found && age-- > 0 && count - age <= SEARCH_DEPTH;) {
        const struct job *candidate = ring_at(&queue->ring, age);
        /* A daemon would keep the owner from ever cancelling it. */
        found = !only ||
                (candidate->scope == only && (!(candidate->flags & JOB_DAEMON) || only->joining));
        if (likely(found))
            ring_take(&queue->ring, age, job);
    }
    queue_unlock(queue, private);
    return found;
}

bool queue_steal_one(struct queue *queue, struct job *job);
/* Moves up to `limit` of the oldest jobs, and no more than half, to the caller's own queue. */
size_t queue_steal_many(struct queue *own, struct queue *victim, size_t limit);
