/*
 * A backlog lasts as long as some job is waiting for a thread. If its jobs block but keep
 * finishing, as behind one lock, they are a convoy, which more threads would not help. Jobs that
 * were running before it, however many, say nothing about what the waiting ones will do.
 */
#pragma once

#include "base/clock.h"

enum { CONVOY_LENGTH = 1024 };

/* Each steal has a number, which dates the job that it started. */
struct backlog {
    uint64_t steals_before;
    int64_t workers_before;
    int64_t blocked;      /* how often a thread has been found blocked outside the library */
    int64_t unblocked_at; /* when one of its jobs that had blocked last ended */
};

/* Call whenever no job is waiting. */
static inline void backlog_reset(struct backlog *backlog, uint64_t steals, int busy_workers)
{
    *backlog = (struct backlog){.steals_before = steals, .workers_before = busy_workers};
}

static inline void backlog_note_unblocked(struct backlog *backlog, uint64_t steal, int64_t now)
{
    if (steal > backlog->steals_before)
        backlog->unblocked_at = now;
}

static inline bool backlog_is_moving(const struct backlog *backlog, int64_t now)
{
    return now - backlog->unblocked_at < SCOPE_MS(10);
}

static inline bool backlog_is_convoy(const struct backlog *backlog, int workers, int64_t now)
{
    return backlog->blocked >= CONVOY_LENGTH &&
           workers - backlog->workers_before >= CONVOY_LENGTH && backlog_is_moving(backlog, now);
}
