/* A scope's concurrency limit. A job takes its slot before it enters a thread's queue. */
#pragma once

#include "cancel/wait.h"
#include "core/task.h"

struct limit {
    _Alignas(CACHE_LINE) atomic_int free_slots;
    atomic_size_t backlog_count;
    struct spinlock lock;
    struct ring backlog;
    struct wait_list spawners, resumers;
};

/* Marks a job that has taken a slot. Its spawner is likely to be waiting for the next. */
static inline void limit_mark_job(struct job *job)
{
    job->flags |= JOB_SLOT | JOB_AWAITED;
}

void scope__limit_open(struct limit *limit, int slots);
bool scope__limit_try_take(struct limit *limit);
/* Returns false if the calling task is cancelled first. */
bool scope__limit_wait(struct thread *self, struct limit *limit);
void scope__limit_release(struct scope *s);
/* Keeps a counted job until there is a slot for it. Returns false if memory has run out. */
bool scope__limit_postpone(struct scope *s, const struct job *job);

/* The task of `s` that the caller is, or is nested in. NULL for the body and for outsiders. */
struct task *scope__limit_member(const struct scope *s);
/* Brackets a wait for another task of the same scope. */
void scope__limit_lend(struct task *member);
void scope__limit_reclaim(struct thread *self, struct task *member);
