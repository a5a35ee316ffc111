/* The policies: what each ending does to a scope, and what the scope returns in the end. */
#pragma once

#include "core/task.h"

/* What a scope will return. */
struct result {
    struct outcome first;
    struct failures *others;
    size_t dropped;
    _Atomic(const struct scope_error *) cut_short; /* the cancellation that cost some work */
    atomic_bool won;
    atomic_uchar starting; /* whether a cancelled SCOPE_AGGREGATE still starts its tasks */
    bool beats_win;        /* there was a panic, or the body failed */
};

/* Where SCOPE_WINNER wants the winner's value. */
struct prize {
    void *value;
    size_t size;
    _Atomic(struct scope_task *) winner; /* holds a reference */
};

enum failure_source { FROM_TASK, FROM_BODY, FROM_REFUSAL };

/* Whether `outcome` only says that `task` noticed its cancellation. */
bool scope__result_is_cancellation(const struct task *task, struct outcome outcome);

/* Notes that work was skipped or stopped early because of `cause`. */
void scope__result_cut_short(struct scope *s, const struct scope_error *cause);
/*
 * Notes that a wait of the calling task has ended because the task is cancelled. Unless the program
 * asked for that in this very scope, the scope cannot succeed, whatever the task goes on to return.
 */
void scope__result_wait_cut_short(void);
/* The same, and sets the last error. Every cancellable call fails through this. */
int scope__fail_cancelled(void);
/*
 * Ends a cancellable call that has only seen something, such as a closed channel. Another task may
 * have brought that about because of the caller's own cancellation, which therefore comes first.
 * Returns `code` or SCOPE_ECANCELED, and sets the last error.
 */
int scope__unless_cancelled(int code);
/* Sets the last error for what scope__wait() returned. */
int scope__fail_wait(int code);
/* Adds a failure, and keeps its error. */
void scope__result_record(struct scope *s, struct outcome failure, enum failure_source source);
/* Cancels the scope if its policy says so after this success or failure. */
void scope__result_enforce(struct scope *s, struct outcome outcome, enum failure_source source);
/* Both of the above. */
void scope__result_fail(struct scope *s, struct outcome failure, enum failure_source source);
/* Records the last error, whose code is `code`, as something that the scope refused to do. */
int scope__result_refuse(struct scope *s, int code);

/* Whether a task of `s` starts although the scope is cancelled. */
bool scope__result_starts_all(const struct scope *s);

/* Call with any cancellation of `s` but a failure, even one that comes second. */
void scope__result_stop_starting(struct scope *s);

/* Whether the scope's own deadline or interrupt cost it some work. */
bool scope__result_was_alarmed(const struct scope *s);

/* Returns whether the task, which has succeeded, may win. The first that does gives the value. */
bool scope__result_compete(struct scope *s, struct scope_task *handle);
/* Stores that value, unless the scope has failed. Call after the join, if it `has_prize`. */
void scope__result_award(struct scope *s);

/* Call once, after the join, with the body as the current task. */
struct outcome scope__result_settle(struct scope *s);
