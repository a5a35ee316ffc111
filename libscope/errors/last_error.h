/* The last error of each task, and of each thread outside any task. */
#pragma once

#include "errors/errors.h"
#include "sched/sched.h"

/* What scope_last_error() shows. The next three fields count only while `outcome` is a failure. */
struct last_error {
    struct outcome outcome;
    int errno_after;   /* see scope__fail_with() */
    bool handled;      /* a supervisor's handler has had it */
    bool thrown;       /* an exception stands for it */
    bool met_shutdown; /* a shutdown has been noticed since the last scope_error_clear() */
};

/* The start of each running task, and what a thread's `context` points to. */
struct error_context {
    struct error_origin origin;
    void *recover; /* where a panic lands; NULL in a block */
    struct last_error last;
};

/* Every thread's record is one of these. */
struct thread_with_errors {
    struct thread thread;
    struct last_error last;         /* outside any task */
    struct scope_error undescribed; /* what scope_last_error() shows for a bare code */
};

/* The calling task's, or NULL. */
static inline struct error_context *current_context(void)
{
    return scope__this_thread ? load_relaxed(&scope__this_thread->context) : NULL;
}

void scope__last_error_clear_thread(struct thread *thread);

/* Takes over the reference, makes it the last error, and returns its code. */
int scope__fail_with(struct outcome outcome);

static inline int fail_bare(int code)
{
    return scope__fail_with((struct outcome){.code = code});
}

/* A new reference to the last error if it has this code, or else a plain description. */
struct outcome scope__last_failure(int code);
/* The same for a code that the current task has just returned, which may have a later source. */
struct outcome scope__returned_failure(int code);

/* Takes over the reference, and makes `last` the last error just as it was. */
void scope__last_error_restore(struct last_error last);

/* The error of any use of a scope that was opened before a fork. */
int scope__fail_inherited(void);
