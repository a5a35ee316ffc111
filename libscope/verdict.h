/* The policies: what each ending does to a scope, and what the scope returns in the end. */
#pragma once

#include "state.h"

enum failure_source { FROM_TASK, FROM_BODY, FROM_REFUSAL };

/* Whether `outcome` only says that `task` noticed its cancellation. */
bool is_cancellation(const struct task *task, struct outcome outcome);

/* Notes that work was skipped or stopped early because of `cause`. */
void verdict_cut_short(struct scope *s, const struct scope_error *cause);
/*
 * Notes that a wait of the calling task has ended because the task is cancelled. Unless the program
 * asked for that in this very scope, the scope cannot succeed, whatever the task goes on to return.
 */
void verdict_wait_cut_short(void);
/* The same, and sets the last error. Every cancellable call fails through this. */
int fail_cancelled(void);
/* Adds a failure, and keeps its error. */
void verdict_record(struct scope *s, struct outcome failure, enum failure_source source);
/* Cancels the scope if its policy says so after this success or failure. */
void verdict_enforce(struct scope *s, struct outcome outcome, enum failure_source source);
/* Both of the above. */
void verdict_fail(struct scope *s, struct outcome failure, enum failure_source source);
/* Records the last error, whose code is `code`, as something that the scope refused to do. */
int verdict_refuse(struct scope *s, int code);

/* Whether a task of `s` starts although the scope is cancelled. */
bool verdict_starts_all(const struct scope *s);

/* Call with any cancellation of `s` but a failure, even one that comes second. */
static inline void verdict_stop_starting(struct scope *s)
{
    if (unlikely(s->policy == SCOPE_AGGREGATE))
        atomic_store(&s->verdict.starts_all, false);
}

static inline bool verdict_is_plain_success(const struct scope *s)
{
    return !s->verdict.first.code && !load_relaxed(&s->verdict.cut_short) &&
           s->policy != SCOPE_FIRST_SUCCESS;
}

/* Whether the scope's own deadline or interrupt cost it some work. */
bool verdict_was_alarmed(const struct scope *s);

/* Call once, after the join, with the body as the current task. */
struct outcome verdict_reach(struct scope *s);
