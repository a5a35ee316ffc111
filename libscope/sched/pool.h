/*
 * Who has jobs and who is running them.
 *
 * Each thread pushes onto its own queue. A queue that may hold jobs is `listed`, and while any is,
 * a worker is searching, or `target` threads are running and the watcher checks that they really
 * are. A push onto a listed queue therefore has nobody to tell.
 */
#pragma once

#include "sched/backlog.h"
#include "sched/sched.h"

#include <pthread.h>

/* Workers and the watcher exit after this long without work. */
#define RETIRE_AFTER SCOPE_SECONDS(2)

struct pool {
    _Alignas(CACHE_LINE) atomic_int cores;
    atomic_bool crowded; /* running > target, or stopping */
    atomic_bool boosted; /* target > cores, because jobs block */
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
    int handicap;    /* the least that new threads can have; see scope__settings_handicap() */
    int start_error; /* why the last worker could not start, until the watcher retries */
    bool stopping;
    struct thread *watcher; /* or NULL */
    int watchers;           /* with those that have been replaced, and are on their way out */
    bool watcher_ticking;
    int64_t watcher_due; /* it will have looked at the alarms again by then */
    bool have_retired;
    pthread_t retired; /* the one finished thread that nobody has joined yet */
};

extern struct pool scope__pool;

/* These need the lock. */
void scope__pool_count(struct thread *thread);
void scope__pool_uncount(struct thread *thread);
void scope__pool_set_target(int target);
void scope__pool_set_stopping(bool stopping);
bool scope__pool_unlist_if_empty(struct thread *thread);
/* Unlists the queues that have stayed empty, and returns how many jobs the others hold. */
size_t scope__pool_visit_queues(int64_t now);
/* Takes a job that has waited long enough, and up to half of those behind it. */
struct thread *scope__pool_steal(struct thread *self, struct job *job, int64_t now);
bool scope__pool_can_recruit(void);
/* Unlocks. Adds one searcher. */
void scope__pool_recruit_and_unlock(void);
/* Unlocks. Leaves the calling thread to be joined, and joins the one that did so before. */
void scope__pool_retire_and_unlock(struct thread *self);
