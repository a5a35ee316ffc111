#include "watcher.h"

#include "alarm.h"
#include "job.h"
#include "pool.h"
#include "settings.h"
#include "thread.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <time.h>

#define MIN_TICK MICROSECONDS(50)
#define MAX_TICK SCOPE_MS(1)
/* Tasks that compute or spin hold up the queue for this long, times the threads already added. */
#define STARVED_AFTER SCOPE_MS(10)
/* With no thread to be had and no task ending, a queued task fails after this long. */
#define GIVE_UP_AFTER SCOPE_SECONDS(1)

enum {
    MAX_PROBES = 128,
    MAX_PATIENCE = 5,
    GROWTH = 2,
    FAST_GROWTH = 8,
};

struct watch {
    int64_t tick, next_tick;
    uint64_t steals;
    int64_t stolen_at, relieved_at;
};

struct suspect {
    struct thread *thread;
    uint64_t progress;
    pid_t tid;
    clockid_t cpu_clock;
    bool blocked;
};

struct parker watcher_parker;

void watcher_wake(void)
{
    unpark(&watcher_parker);
}

static bool is_on_cpu(clockid_t cpu_clock)
{
    struct timespec before, after;
    return !clock_gettime(cpu_clock, &before) && !clock_gettime(cpu_clock, &after) &&
           before.tv_nsec != after.tv_nsec;
}

/* Stops counting the threads that are asleep in the kernel. Drops the lock while it looks. */
static int uncount_blocked(void)
{
    struct suspect suspects[MAX_PROBES];
    int count = 0;
    for (struct link *link = pool.counted.first; link && count < MAX_PROBES; link = link->next) {
        struct thread *thread = CONTAINER(link, struct thread, state_link);
        uint64_t progress = load_relaxed(&thread->progress);
        if (progress == thread->seen_progress)
            suspects[count++] =
                (struct suspect){thread, progress, thread->tid, thread->cpu_clock, 0};
        thread->seen_progress = progress;
    }
    pool_unlock();
    /* A thread that only waits for a core must not be replaced: that would make the wait longer. */
    for (int i = 0; i < count; i++)
        suspects[i].blocked =
            !is_on_cpu(suspects[i].cpu_clock) && !thread_is_runnable(suspects[i].tid);
    pool_lock();
    int blocked = 0;
    for (int i = 0; i < count; i++) {
        struct thread *thread = suspects[i].thread;
        if (suspects[i].blocked && load_relaxed(&thread->progress) == suspects[i].progress) {
            pool_uncount(thread);
            blocked++;
        }
    }
    return blocked;
}

/* Drops the lock while it fails the job that has waited longest. */
static void fail_stranded_job(int code)
{
    for (struct link *link = pool.queues.first; link; link = link->next) {
        struct job job;
        if (!queue_steal_one(&CONTAINER(link, struct thread, queue_link)->queue, &job))
            continue;
        pool_unlock();
        job_strand(&job, code);
        pool_lock();
        return;
    }
}

/* Returns whether tasks are blocking. */
static bool adjust_target(struct watch *watch, int64_t now)
{
    int blocked = backlog_is_convoy(&pool.backlog, pool.workers, now) ? 0 : uncount_blocked();
    pool.backlog.blocked += blocked;
    int excess = MAX(pool.running - pool.cores, 0);
    if (blocked) {
        /* The next ones will probably block too, and all the more if most of these did. */
        int growth = blocked > pool.running ? FAST_GROWTH : GROWTH;
        pool_set_target(MAX(pool.target, pool.cores + growth * blocked));
    } else if (pool.searching) {
        return pool.target > pool.cores;
    } else if (now - MAX(watch->stolen_at, watch->relieved_at) >
               STARVED_AFTER * MIN(excess + 1, MAX_PATIENCE)) {
        watch->relieved_at = now;
        pool_set_target(MAX(pool.target, pool.running + 1));
    } else {
        pool_set_target(pool.cores + (pool.target - pool.cores) / 2);
    }
    return blocked;
}

static void tick(struct watch *watch, int64_t now)
{
    size_t jobs = pool_survey(now);
    if (!jobs)
        backlog_reset(&pool.backlog, pool.steals, pool.workers - pool.resting);
    if (!jobs || pool.steals != watch->steals) {
        watch->steals = pool.steals;
        watch->stolen_at = now;
    }
    bool attended = pool.searching && pool.target == pool.cores;
    bool blocking = jobs && !attended && adjust_target(watch, now);
    watch->tick = blocking ? MIN_TICK : MIN(2 * watch->tick, MAX_TICK);

    int start_error = pool.start_error;
    pool.start_error = 0;
    for (; jobs > (size_t)pool.searching && pool.running + pool.searching < pool.target &&
           pool.queues.first && !pool.start_error && !pool.stopping && !attended &&
           pool_can_recruit();
         jobs--) {
        pool_recruit_and_unlock();
        pool_lock();
    }
    if (start_error && pool.start_error && !pool.running && now - watch->stolen_at > GIVE_UP_AFTER)
        fail_stranded_job(start_error);
    watch->next_tick = time_after(watch->tick);
}

/* Only one thread at a time can sleep on the watcher's parker. */
static void take_over(const struct thread *self)
{
    while (pool.watcher == self && pool.watchers > 1) {
        pool_unlock();
        watcher_wake();
        nap(MIN_TICK);
        pool_lock();
    }
    if (pool.watcher == self)
        pool.handicap = self->audit.handicap;
}

static void *watch_over_pool(void *thread)
{
    struct thread *self = thread;
    prctl(PR_SET_NAME, "scope-watcher");
    settings_take_policy();
    settings_take_process(self);
    struct watch watch = {.next_tick = SCOPE_FOREVER};
    int64_t busy_at = scope_now();
    pool_lock();
    thread_adopt(self);
    take_over(self);
    while (!pool.stopping && pool.watcher == self) {
        pool_unlock();
        alarms_fire();
        pool_lock();
        int64_t now = scope_now();
        if (pool.watcher_ticking && watch.next_tick == SCOPE_FOREVER) {
            watch = (struct watch){MIN_TICK, now + MIN_TICK, pool.steals, .stolen_at = now,
                                   .relieved_at = now};
            backlog_reset(&pool.backlog, pool.steals, pool.workers - pool.resting);
        }
        if (now >= watch.next_tick) {
            tick(&watch, now);
            pool.watcher_ticking = pool.queues.first;
            if (!pool.watcher_ticking)
                watch.next_tick = SCOPE_FOREVER;
        }
        /* Keeping a date whose scope has closed saves being woken by each scope that follows. */
        int64_t wake_at = alarms_next();
        if (pool.watcher_due > now)
            wake_at = MIN(wake_at, pool.watcher_due);
        if (pool.queues.first || alarms_pending()) {
            busy_at = now;
        } else if (!pool.workers) {
            if (now >= busy_at + RETIRE_AFTER)
                break;
            wake_at = MIN(wake_at, busy_at + RETIRE_AFTER);
        }
        pool.watcher_due = wake_at;
        pool_balance_and_unlock();
        park(&watcher_parker, MIN(wake_at, watch.next_tick));
        pool_lock();
    }
    pool.watchers--;
    if (pool.watcher == self) {
        pool.watcher = NULL;
        pool.watcher_ticking = false;
        pool.watcher_due = 0;
    }
    pool_retire_and_unlock(self);
    return NULL;
}

int watcher_start(void)
{
    if (pool.watcher && !pool.handicap)
        return 0;
    /* A watcher that a niced thread started, and so all its workers, make way for better ones. */
    int handicap = settings_handicap();
    if (pool.watcher && handicap >= pool.handicap)
        return 0;
    struct thread *watcher = thread_new(THREAD_WATCHER);
    pthread_t id;
    int code = watcher ? thread_start(&id, watch_over_pool, watcher, 0) : ENOMEM;
    if (!code) {
        pool.watcher = watcher;
        pool.watchers++;
        pool.handicap = handicap;
    } else if (watcher) {
        thread_recycle(watcher);
    }
    return pool.watcher ? 0 : code;
}
