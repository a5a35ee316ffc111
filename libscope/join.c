#include "join.h"

#include "cancel.h"
#include "job.h"
#include "queue.h"
#include "settings.h"
#include "thread.h"
#include "wait.h"

/* True throughout wait_for_other_threads(). */
static inline bool has_unfinished_tasks(const struct scope *s)
{
    return s->owned + load_acquire(&s->pending) != PENDING_BIAS && !is_inherited(s);
}

/* The owner runs only this scope's jobs: any other could block it long after these are done. */
static inline __attribute__((always_inline)) bool take_job(struct thread *self, struct scope *s,
                                                           struct job *job)
{
    return has_unfinished_tasks(s) && queue_pop(&self->queue, s, job);
}

static inline void run(struct thread *self, struct scope *s, struct job *job)
{
    job_run(self, job);
    pending_add(self, s, -job_weight(job));
    if (unlikely(!fp_mode_seems(s->fp_mode)))
        fp_mode_set(s->fp_mode);
}

/* Returns false if a task has left the thread unfit for the others. */
__attribute__((noinline)) static bool run_audited_jobs(struct thread *self, struct scope *s,
                                                       struct job *job)
{
    struct audit_record record;
    audit_record_begin(self, &record);
    bool fit;
    do {
        int64_t start = scope_now();
        run(self, s, job);
        audit_note_task(self, start);
        fit = audit_record_restore(self, &record);
    } while (fit && has_unfinished_tasks(s) && audit_is_due(self) && take_job(self, s, job));
    audit_record_end(&record);
    return fit;
}

static inline __attribute__((always_inline)) void run_own_jobs(struct thread *self, struct scope *s)
{
    if (!has_stack_for_task(self))
        return;
    struct loan loan = loan_begin(s->fp_mode);
    for (struct job job; take_job(self, s, &job);) {
        if (!audit_is_due(self))
            run(self, s, &job);
        else if (!run_audited_jobs(self, s, &job))
            break;
    }
    loan_end(loan, s->fp_mode);
}

static bool only_daemons_remain(void *s)
{
    return atomic_load(&((struct scope *)s)->pending) % DAEMON_WEIGHT == 0;
}

static bool nothing_remains(void *s)
{
    return atomic_load(&((struct scope *)s)->pending) == 0;
}

__attribute__((noinline)) static void wait_for_other_threads(struct thread *self, struct scope *s)
{
    s->joining = true;
    atomic_fetch_add(&s->pending, s->owned - PENDING_BIAS);
    s->owned = 0;
    if (!only_daemons_remain(s))
        wait_for(self, WAIT_JOIN, NULL, only_daemons_remain, s);
    if (nothing_remains(s))
        return;
    cancel(&s->node, cause_finished);
    run_own_jobs(self, s);
    if (!is_inherited(s) && !nothing_remains(s))
        wait_for(self, WAIT_JOIN, NULL, nothing_remains, s);
}

void join_tasks(struct thread *self, struct scope *s)
{
    if (has_unfinished_tasks(s)) {
        run_own_jobs(self, s);
        if (has_unfinished_tasks(s))
            wait_for_other_threads(self, s);
    }
    announce_acquire(&s->pending);
}
