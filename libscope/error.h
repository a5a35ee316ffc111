/* Errors, which are immutable and reference-counted, and each task's last one. */
#pragma once

#include "state.h"

#include <stdarg.h>

/* Every struct scope_error that the library hands out is the head of one of these. */
struct counted_error {
    struct scope_error error;
    atomic_size_t references; /* 0 for one with static storage */
    atomic_bool recorded;     /* by some scope, as one of its failures */
};

/* What errors made outside a task, or through a function pointer, have for a site. */
#define NO_SITE "\0"

/* Copies the strings and the member list of `model`, and keeps the errors that it points to. */
const struct scope_error *error_new(const struct scope_error *model);
/* An error of the current task. Like error_new(), these return NULL if memory has run out. */
const struct scope_error *error_vformat(int code, const struct scope_error *cause,
                                        const char *trace, const char *format, va_list arguments)
    __attribute__((format(printf, 4, 0)));
const struct scope_error *error_format(int code, const struct scope_error *cause,
                                       const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Returns false the first time, which saves a scope from searching its failures for a new error. */
static inline bool error_mark_recorded(const struct scope_error *error)
{
    struct counted_error *counted = (struct counted_error *)error;
    if (!load_relaxed(&counted->references) || load_relaxed(&counted->recorded))
        return true;
    store_relaxed(&counted->recorded, true);
    return false;
}

/* Shows an outcome without allocating, in `spare` if it has no description. */
const struct scope_error *outcome_show(struct outcome outcome, struct scope_error *spare);

static inline struct outcome outcome_keep(struct outcome outcome)
{
    return (struct outcome){outcome.code, scope_error_keep(outcome.error)};
}

/* Takes over the reference, makes it the last error, and returns its code. */
int fail_with(struct outcome outcome);

static inline int fail_bare(int code)
{
    return fail_with((struct outcome){.code = code});
}

/* A new reference to the last error if it has this code, or else a plain description. */
struct outcome last_failure(int code);
/* The same for a code that the current task has just returned, which may have a later source. */
struct outcome returned_failure(int code);

/* Takes over the reference, and makes `last` the last error just as it was. */
void last_error_restore(struct last_error last);

/* scope_error_print(), with no other thread's output between `prefix` and the error. */
void error_print_after(const char *prefix, const struct scope_error *error, FILE *out);

/* The error of any use of a scope that was opened before a fork. */
int fail_inherited(void);
