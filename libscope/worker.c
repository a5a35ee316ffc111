#include "worker.h"

#include "job.h"
#include "pool.h"
#include "settings.h"
#include "thread.h"
#include "watcher.h"

#include <sys/prctl.h>

#define SEARCH_SPIN MICROSECONDS(50)
#define SEARCH_GAP MICROSECONDS(3)
#define SEARCH_NAP MICROSECONDS(200)
#define SHORT_REST MICROSECONDS(250)
#define FOLLOW_SPIN MICROSECONDS(5)

enum { FOLLOW_POLLS = 16, SHORT_QUEUE = 8 };

/* Finished tasks of one scope, reported together so that its counter stays in one cache. */
struct tally {
    struct scope *scope;
    int64_t weight;
};

static void report(struct tally *tally)
{
    if (tally->weight)
        pending_subtract(tally->scope, tally->weight);
    *tally = (struct tally){0};
}

/* `s` is NULL for a plain call. */
static inline void take_on_scope(struct thread *self, const struct scope *s)
{
    uint64_t sigmask = s ? s->sigmask : sigmask_quiet();
    if (unlikely(sigmask != self->sigmask))
        sigmask_set(self, sigmask);
    if (s && unlikely(s->fp_mode != self->fp_mode || !fp_mode_seems(s->fp_mode)))
        fp_mode_set(self->fp_mode = s->fp_mode);
}

static inline void run(struct thread *self, struct job *job, struct tally *tally)
{
    struct scope *s = job->scope;
    /* Holding back a report is safe only while the join must wait for this job anyway. */
    if (tally->scope && (s != tally->scope || job->flags & JOB_DAEMON))
        report(tally);
    take_on_scope(self, s);
    if (unlikely(!s)) {
        store_relaxed(&self->in_call, true);
        job->fn(NULL, job->arg);
        store_relaxed(&self->in_call, false);
        job_forget_argument(job);
        return;
    }
    if (job->flags & JOB_SLOT)
        prefetch_to_write(&s->limit);
    job_run(self, job);
    if (is_inherited(s))
        die(RETURNED_IN_CHILD);
    tally->scope = s;
    tally->weight += job_weight(job);
    job_forget_argument(job);
}

/* Whether there is a core for this worker. */
static bool may_continue(struct thread *self)
{
    if (likely(load_relaxed(&self->counted) && !load_relaxed(&pool.crowded)))
        return true;
    if (!ring_count(&self->queue.ring))
        return false;
    pool_lock();
    pool_uncount(self);
    bool room = pool.running < pool.target && !pool.stopping;
    if (room)
        pool_count(self);
    pool_unlock();
    return room;
}

static bool pause_for_spawner(const struct thread *self, const struct thread *spawner)
{
    if (!may_spin(self))
        return pool_yield();
    for (int i = 0; i < FOLLOW_POLLS && !ring_count(&spawner->queue.ring); i++)
        cpu_relax();
    return true;
}

/*
 * A spawner that waits for a slot or a future has the next job ready as soon as it gets it. A long
 * queue is left for pool_steal() to share out.
 */
static bool follow(const struct thread *self, struct thread *spawner, struct job *job)
{
    for (int64_t until = 0; spawner != self;) {
        size_t count = ring_count(&spawner->queue.ring);
        if (count > SHORT_QUEUE)
            return false;
        if (count && queue_steal_one(&spawner->queue, job))
            return true;
        if (!pause_for_spawner(self, spawner))
            return false;
        if (!count && ring_count(&spawner->queue.ring))
            continue;
        int64_t now = scope_now();
        if (!until)
            until = now + FOLLOW_SPIN;
        if (now >= until)
            return false;
    }
    return false;
}

/* Undoes what earlier tasks did to the thread. Returns false if a new thread would do better. */
static bool audit(struct thread *self)
{
    int cores = settings_take_process(self);
    if (likely(cores == pool.cores && !self->audit.handicap))
        return true;
    pool_lock();
    if (cores != pool.cores) {
        pool.cores = cores;
        pool_set_target(cores);
    }
    bool fit = self->audit.handicap <= pool.handicap;
    pool_unlock();
    return fit;
}

/* Returns false if the worker must retire. */
static bool run_from(struct thread *self, struct thread *victim, struct job *job)
{
    struct tally tally = {0};
    bool fit = true;
    for (bool more = true; more;) {
        if (!audit_is_due(self, job)) {
            run(self, job, &tally);
        } else if (audit(self) || pool_push(self, job) != 0) {
            take_on_scope(self, job->scope); /* whose own system call is not the task's */
            atomic_uchar *habit = habit_to_learn(job);
            int64_t start = scope_now();
            run(self, job, &tally);
            audit_note_task(self, start);
            audit_judge_worker(self, habit);
        } else {
            fit = false;
            break;
        }
        if (!may_continue(self))
            break;
        more = queue_pop(&self->queue, NULL, job);
        if (!more && job->flags & (JOB_SLOT | JOB_SHARED)) {
            report(&tally);
            more = follow(self, victim, job);
        }
    }
    report(&tally);
    return fit;
}

static void spin_until(int64_t time)
{
    while (scope_now() < time)
        cpu_relax();
}

/*
 * With the pool's lock held, which it drops while it waits. Returns the victim, or NULL. Unless
 * `expectant`, it does not wait for another queue to be listed.
 */
static struct thread *search(struct thread *self, struct job *job, bool expectant)
{
    int64_t start = scope_now();
    bool napped = false;
    for (int64_t now = start; !pool.stopping && pool.running < pool.target; now = scope_now()) {
        struct thread *victim = pool_steal(self, job, now);
        if (victim)
            return victim;
        bool tired = !may_spin(self) || now - start > SEARCH_SPIN;
        if (pool.searching > (pool.cores + 1) / 2 || ((tired || !expectant) && !pool.queues.first))
            break;
        /* Jobs keep coming, but their own threads run them. Ripeness takes two looks to see. */
        napped = tired && !napped;
        if (napped)
            pool.napper = self;
        pool_unlock();
        if (napped) {
            sigmask_set(self, sigmask_quiet());
            park(&self->parker, now + SEARCH_NAP);
        } else {
            spin_until(scope_now() + SEARCH_GAP);
        }
        pool_lock();
        if (pool.napper == self)
            pool.napper = NULL;
    }
    return NULL;
}

/* With the pool's lock held. Returns true when recruited to search, and false to retire. */
static bool rest(struct thread *self)
{
    self->idle = true;
    pool.resting++;
    list_append(&pool.idle, &self->state_link);
    int64_t until = time_after(RETIRE_AFTER);
    while (self->idle && !pool.stopping && scope_now() < until) {
        pool_balance_and_unlock();
        sigmask_set(self, sigmask_quiet());
        park(&self->parker, until);
        pool_lock();
    }
    if (!self->idle)
        return true;
    self->idle = false;
    pool.resting--;
    list_remove(&pool.idle, &self->state_link);
    return false;
}

void *worker_main(void *thread)
{
    struct thread *self = thread;
    prctl(PR_SET_NAME, "scope-worker");
    settings_take_policy();
    pool_lock();
    thread_adopt(self);
    self->stack_bound = (uintptr_t)__builtin_frame_address(0);
    for (bool expectant = true;;) {
        store_relaxed(&self->waiting, WAIT_IDLE);
        struct job job;
        struct thread *victim = search(self, &job, expectant);
        pool.searching--;
        if (!victim) {
            int64_t soon = time_after(SHORT_REST);
            if (!rest(self))
                break;
            expectant = scope_now() < soon;
            continue;
        }
        expectant = true;
        store_relaxed(&self->waiting, WAIT_NONE);
        pool_count(self);
        uint64_t steal = pool.steals;
        self->audit.countdown = 0;
        if (self->audit.handicap > pool.handicap)
            self->audit.paid_until = 0;
        pool_balance_and_unlock();
        bool fit = run_from(self, victim, &job);
        pool_lock();
        if (!load_relaxed(&self->counted))
            backlog_note_unblocked(&pool.backlog, steal, scope_now());
        pool_uncount(self);
        if (!fit) {
            pool_balance_and_unlock();
            pool_lock();
            break;
        }
        pool.searching++;
    }
    if (--pool.workers == 0)
        watcher_wake();
    pool_retire_and_unlock(self);
    return NULL;
}
