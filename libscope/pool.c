#include "pool.h"

#include "settings.h"
#include "thread.h"
#include "watcher.h"
#include "worker.h"

#include <errno.h>
#include <sched.h>
#include <sys/param.h>

enum {
    MAX_STEAL = 256,
    /* A spawner this far ahead of the workers lets them catch up, which bounds memory. */
    LONG_QUEUE = 2048,
    MANY_BLOCKED = 32,
    YIELD_PENALTY = 32,
};

/* A job that its own thread takes back sooner than this is cheaper to leave where it is. */
#define RIPE_AFTER MICROSECONDS(3)
#define UNLIST_AFTER MICROSECONDS(20)
#define CATCH_UP_SPIN MICROSECONDS(20)
#define CATCH_UP_LIMIT SCOPE_MS(500)
#define SLOW_YIELD MICROSECONDS(500)

struct pool pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .cores = 1, .target = 1};

void pool_lock(void)
{
    pthread_mutex_lock(&pool.lock);
}

void pool_unlock(void)
{
    pthread_mutex_unlock(&pool.lock);
}

/* Workers read these flags between tasks, so their cache line is written only on a change. */
static void publish(atomic_bool *flag, bool value)
{
    if (load_relaxed(flag) != value)
        store_relaxed(flag, value);
}

static void publish_crowding(void)
{
    publish(&pool.crowded, pool.running > pool.target || pool.stopping);
}

void pool_set_stopping(bool stopping)
{
    pool.stopping = stopping;
    publish_crowding();
}

void pool_set_target(int target)
{
    pool.target = target;
    publish_crowding();
    publish(&pool.boosted, target > pool.cores);
}

void pool_count(struct thread *thread)
{
    if (load_relaxed(&thread->counted) || thread->role == THREAD_WATCHER)
        return;
    store_relaxed(&thread->counted, true);
    thread->seen_progress = load_relaxed(&thread->progress);
    list_append(&pool.counted, &thread->state_link);
    pool.running++;
    publish_crowding();
}

void pool_uncount(struct thread *thread)
{
    if (!load_relaxed(&thread->counted))
        return;
    store_relaxed(&thread->counted, false);
    list_remove(&pool.counted, &thread->state_link);
    pool.running--;
    publish_crowding();
}

/* A thread with a handicap would pass it on for good, so it leaves new workers to the watcher. */
bool pool_can_recruit(void)
{
    if (pool.idle.last || pool.start_error)
        return pool.idle.last;
    int handicap = settings_handicap();
    if (this_thread == pool.watcher)
        pool.handicap = handicap;
    return handicap <= pool.handicap;
}

void pool_recruit_and_unlock(void)
{
    pool.searching++;
    if (pool.idle.last) {
        struct thread *worker = CONTAINER(pool.idle.last, struct thread, state_link);
        list_remove(&pool.idle, &worker->state_link);
        worker->idle = false;
        pool.resting--;
        pool_unlock();
        unpark(&worker->parker);
        return;
    }
    struct thread *worker = thread_new(THREAD_WORKER);
    pool.workers++;
    pool_unlock();
    pthread_t id;
    int code = worker ? thread_start(&id, worker_main, worker, 0) : ENOMEM;
    if (!code)
        return;
    pool_lock();
    if (worker)
        thread_recycle(worker);
    pool.workers--;
    pool.searching--;
    pool.start_error = code;
    pool_balance_and_unlock();
}

void pool_balance_and_unlock(void)
{
    bool unattended = pool.queues.first && !pool.searching && !pool.stopping;
    if (unattended && pool.running < pool.target && pool_can_recruit()) {
        pool_recruit_and_unlock();
        return;
    }
    bool call_watcher = unattended && !pool.watcher_ticking && watcher_start() == 0;
    pool.watcher_ticking |= call_watcher;
    pool_unlock();
    if (call_watcher)
        watcher_wake();
}

static void balance_urgently_and_unlock(void)
{
    struct thread *napper = pool.napper;
    pool.napper = NULL;
    pool_balance_and_unlock();
    if (napper)
        unpark(&napper->parker);
}

void pool_retire_and_unlock(struct thread *self)
{
    bool have_previous = pool.have_retired;
    pthread_t previous = pool.retired;
    pool.have_retired = true;
    pool.retired = pthread_self();
    this_thread = NULL;
    if (self)
        thread_recycle(self);
    pool_unlock();
    if (have_previous)
        pthread_join(previous, NULL);
}

bool pool_yield(void)
{
    /* With more, sleeping is better: the wake-up moves the thread to an idle core. */
    if (pool.cores > 1)
        return false;
    int64_t start = scope_now();
    if (start < load_relaxed(&pool.yield_after))
        return false;
    sched_yield();
    /* It went to a thread that computes, which a sleeper's wake-up would have preempted. */
    int64_t took = scope_now() - start;
    if (took > SLOW_YIELD)
        store_relaxed(&pool.yield_after, start + MIN(YIELD_PENALTY * took, SCOPE_SECONDS(1)));
    return true;
}

void pool_block(struct thread *self)
{
    if (!load_relaxed(&self->counted) && !ring_count(&self->queue.ring))
        return;
    pool_lock();
    pool_uncount(self);
    balance_urgently_and_unlock();
}

/* Others are counted again when their task ends, so a task that often waits takes no lock. */
void pool_unblock(struct thread *self)
{
    if (!load_relaxed(&self->queue.listed))
        return;
    pool_lock();
    if (load_relaxed(&self->queue.listed))
        pool_count(self);
    pool_unlock();
}

/* Only for the calling thread, which cannot be in the middle of a push. */
static void list_queue(struct thread *thread, int64_t now)
{
    if (load_relaxed(&thread->queue.listed))
        return;
    store_relaxed(&thread->queue.listed, true);
    thread->seen_refills = load_relaxed(&thread->queue.refills);
    thread->seen_at = now;
    list_append(&pool.queues, &thread->queue_link);
}

bool pool_unlist_if_empty(struct thread *thread)
{
    struct queue *queue = &thread->queue;
    queue_lock_as_thief(queue);
    bool empty = !ring_count(&queue->ring);
    if (empty) {
        if (queue->ring.capacity > LONG_QUEUE)
            ring_free(&queue->ring);
        store_relaxed(&queue->listed, false);
    }
    queue_unlock_as_thief(queue);
    if (!empty)
        return false;
    list_remove(&pool.queues, &thread->queue_link);
    if (thread->role != THREAD_WORKER)
        pool_uncount(thread);
    if (!pool.queues.first)
        pool_set_target(pool.cores);
    return true;
}

/* Returns how many jobs the queue holds, and through `ripe` whether they are worth stealing. */
static size_t visit(struct thread *thread, int64_t now, bool *ripe)
{
    struct queue *queue = &thread->queue;
    size_t count = ring_count(&queue->ring);
    unsigned refills = load_relaxed(&queue->refills);

    if (refills != thread->seen_refills) {
        thread->seen_refills = refills;
        thread->seen_at = now;
    }
    int64_t unchanged_for = now - thread->seen_at;
    bool away = !load_relaxed(&thread->counted);
    *ripe = count && (away || load_relaxed(&thread->waiting) || unchanged_for >= RIPE_AFTER);
    if (!count && (away || unchanged_for >= UNLIST_AFTER))
        pool_unlist_if_empty(thread);
    return count;
}

size_t pool_survey(int64_t now)
{
    size_t jobs = 0;
    for (struct link *link = pool.queues.first, *next; link; link = next) {
        next = link->next;
        bool ripe;
        jobs += visit(CONTAINER(link, struct thread, queue_link), now, &ripe);
    }
    return jobs;
}

/* Only the holder of the pool's lock ever holds two queues' locks, so their order is free.
 */
static bool steal_from(struct thread *self, struct thread *victim, struct job *job, int64_t now)
{
    if (!queue_steal_one(&victim->queue, job))
        return false;
    /* Jobs that block would only be stranded in their thief's queue. */
    size_t more =
        load_relaxed(&pool.boosted) ? 0 : MIN(ring_count(&victim->queue.ring) / 2, MAX_STEAL);
    if (more && victim != self && queue_steal_many(&self->queue, &victim->queue, more))
        list_queue(self, now);
    return true;
}

struct thread *pool_steal(struct thread *self, struct job *job, int64_t now)
{
    for (struct link *link = pool.queues.first, *next; link; link = next) {
        next = link->next;
        struct thread *victim = CONTAINER(link, struct thread, queue_link);
        bool ripe;
        visit(victim, now, &ripe);
        if (!ripe || !steal_from(self, victim, job, now))
            continue;
        pool.steals++;
        victim->seen_at = now;
        list_remove(&pool.queues, link);
        list_append(&pool.queues, link);
        if (!load_relaxed(&victim->counted))
            pool_unlist_if_empty(victim);
        return victim;
    }
    return NULL;
}

static bool tasks_are_stuck(void)
{
    pool_lock();
    int blocked = pool.workers - pool.resting - pool.running - pool.searching;
    bool stuck = blocked >= MANY_BLOCKED && !backlog_is_moving(&pool.backlog, scope_now());
    pool_unlock();
    return stuck;
}

/* Gives up when tasks are stuck: they may be waiting for something that this thread does later. */
static void let_workers_catch_up(struct thread *self)
{
    const struct ring *ring = &self->queue.ring;
    size_t full = ring_count(ring);
    if (full < LONG_QUEUE || self->role == THREAD_WATCHER)
        return;
    int64_t start = scope_now();
    while (may_spin(self) && ring_count(ring) >= full && scope_now() - start < CATCH_UP_SPIN)
        for (int i = 0; i < 32; i++)
            cpu_relax();
    if (ring_count(ring) < full || tasks_are_stuck())
        return;
    pool_block(self);
    pool_yield();
    while (ring_count(ring) >= full && !tasks_are_stuck() && scope_now() - start < CATCH_UP_LIMIT)
        nap(MICROSECONDS(50));
    pool_unblock(self);
}

int pool_push_slowly(struct thread *self, const struct job *job)
{
    struct queue *queue = &self->queue;
    let_workers_catch_up(self);
    pool_lock();
    int code = watcher_start();
    bool private = queue_lock(queue);
    if (!code && !ring_reserve(&queue->ring, 1))
        code = ENOMEM;
    if (!code) {
        queue_append(queue, job);
        list_queue(self, scope_now());
        pool_count(self);
    }
    queue_unlock(queue, private);
    balance_urgently_and_unlock();
    return code;
}
