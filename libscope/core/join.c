#include "core/join.h"

bool scope__join_with_audits(struct thread *self, struct scope *s, struct job *job)
{
    struct audit_record record;
    scope__audit_record_begin(self, &record);
    bool fit, more;
    do {
        atomic_uchar *habit = scope__habit_to_learn(job);
        int64_t start = scope_now();
        run_own_job(self, s, job);
        scope__audit_note_job(self, start);
        fit = scope__audit_record_restore(self, &record, habit);
        more = fit && take_own_job(self, s, job);
    } while (more && audit_is_due(&self->audit, job));
    scope__audit_record_end(&record);
    if (more)
        run_own_job(self, s, job);
    return fit;
}

static bool only_daemons_remain(void *s)
{
    return atomic_load(&((struct scope *)s)->pending) % DAEMON_WEIGHT == 0;
}

static bool nothing_remains(void *s)
{
    return atomic_load(&((struct scope *)s)->pending) == 0;
}

void scope__join_other_threads(struct thread *self, struct scope *s)
{
    s->group.joining = true;
    atomic_fetch_add(&s->pending, s->owned - PENDING_BIAS);
    s->owned = 0;
    if (!only_daemons_remain(s))
        scope__wait_for(self, WAIT_JOIN, NULL, NULL, only_daemons_remain, s);
    if (nothing_remains(s))
        return;
    scope__cancel_now(&s->node, scope__cause_finished);
    run_own_jobs(self, s);
    if (!is_inherited(s) && !nothing_remains(s))
        scope__wait_for(self, WAIT_JOIN, NULL, NULL, nothing_remains, s);
}
