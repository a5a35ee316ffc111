/*
 * Who has jobs and who is running them. docs/libscope-scheduler.md has the whole picture.
 *
 * Each thread pushes onto its own queue. A queue that may hold jobs is `listed`, and while any is,
 * a worker is searching, or `target` threads are running and the watcher checks that they really
 * are. A push onto a listed queue therefore has nobody to tell.
 */
#pragma once

#include "backlog.h"
#include "queue.h"

#include <pthread.h>

/* Workers and the watcher exit after this long without work. */
#define RETIRE_AFTER SCOPE_SECONDS(2)

struct pool {
    _Alignas(CACHE_LINE) atomic_int cores;
    atomic_bool crowded; /* running > target, or stopping */
    atomic_bool boosted; /* target > cores, because tasks block */
    _Atomic int64_t yield_after;

    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    struct list threads;   /* every thread's record */
    struct list queues;    /* listed ones, the longest unvisited first */
    struct list counted;   /* threads believed to be using a core */
    struct list idle;      /* parked workers, the longest parked first */
    struct thread *napper; /* a searcher that is asleep for a moment */
    int target, running, searching, resting, workers;
    uint64_t steals;
    struct backlog backlog;
    int handicap;    /* the least that new threads can have; see settings_handicap() */
    int start_error; /* why the last worker could not start, until the watcher retries */
    bool stopping;
    struct thread *watcher; /* or NULL */
    int watchers;           /* with those that have been replaced, and are on their way out */
    bool watcher_ticking;
    int64_t watcher_due; /* it will have looked at the alarms again by then */
    bool have_retired;
    pthread_t retired; /* the one finished thread that nobody has joined yet */
};

extern struct pool pool;

void pool_lock(void);
void pool_unlock(void);
/* Restores the rule above, by waking or starting a worker or the watcher. */
void pool_balance_and_unlock(void);

/* These need the lock. */
void pool_count(struct thread *thread);
void pool_uncount(struct thread *thread);
void pool_set_target(int target);
void pool_set_stopping(bool stopping);
bool pool_unlist_if_empty(struct thread *thread);
/* Unlists the queues that have stayed empty, and returns how many jobs the others hold. */
size_t pool_survey(int64_t now);
/* Takes a job that has waited long enough, and up to half of those behind it. */
struct thread *pool_steal(struct thread *self, struct job *job, int64_t now);
bool pool_can_recruit(void);
/* Unlocks. Adds one searcher. */
void pool_recruit_and_unlock(void);
/* Unlocks. Leaves the calling thread to be joined, and joins the one that did so before. */
void pool_retire_and_unlock(struct thread *self);

static inline bool may_spin(const struct thread *self)
{
    return pool.cores > 1 && !self->parker.shares_core;
}

/*
 * On a single core, lets the awaited thread run, for less than sleeping and waking cost. Returns
 * false where that does not pay, having done nothing.
 */
bool pool_yield(void);

/* Brackets a wait, so that another thread can use the core meanwhile. */
void pool_block(struct thread *self);
void pool_unblock(struct thread *self);

int pool_push_slowly(struct thread *self, const struct job *job);

/* Returns 0, ENOMEM, or why the watcher could not start. */
static inline int pool_push(struct thread *self, const struct job *job)
{
    return likely(queue_try_push(&self->queue, job)) ? 0 : pool_push_slowly(self, job);
}
