/* Errors, which are immutable and reference-counted, and each task's last one. */
#pragma once

#include "state.h"

#include <stdarg.h>

/* Every struct scope_error that the library hands out is the head of one of these. */
struct counted_error {
    struct scope_error error;
    atomic_size_t references; /* 0 for one with static storage */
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

/* The error of any use of a scope that was opened before a fork. */
int fail_inherited(void);

enum { MAX_OPTIONS_SIZE = 4096 };

/* Checks the size that SCOPE_OPTIONS or SCOPE_TASK recorded against the size known here. */
int check_options_size(const void *options, size_t known_size, const char *macro);
