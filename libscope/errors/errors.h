/*
 * errors/ holds errors, which are immutable and reference-counted; each task's last one; and the
 * way out of a panic. It knows a task only by its struct error_context.
 */
#pragma once

#include "base/atomics.h"
#include "scope.h"

#include <stdarg.h>
#include <string.h>

/* A code and its description, which is NULL when it has not been made or memory ran out. */
struct outcome {
    int code;
    const struct scope_error *error;
};

/* Every struct scope_error that the library hands out is the head of one of these. */
struct counted_error {
    struct scope_error error;
    atomic_size_t references; /* 0 for one with static storage */
    atomic_bool recorded;     /* by some scope, as one of its failures */
    void *payload;            /* scope.hpp's exception, or NULL */
    scope_cleanup_fn *destroy_payload;
    _Atomic(const struct scope_error *) successor; /* see scope__error_supersede() */
};

/* What errors made outside a task, or through a function pointer, have for a site. */
#define NO_SITE "\0"

/* Who made an error. */
struct error_origin {
    const char *site; /* see SCOPE_SITE_ */
    const char *name; /* NULL for the name in `site` */
};

static inline const char *site_name(const char *site)
{
    const char *name = site + strlen(site) + 1;
    return *name == '[' ? "lambda" : name; /* or it would be the lambda's whole text */
}

static inline const char *origin_name(const struct error_origin *origin)
{
    return origin->name ? origin->name : site_name(origin->site);
}

/* Copies the strings and the member list of `model`, and keeps the errors that it points to. */
const struct scope_error *scope__error_new(const struct scope_error *model);
/* An error of the current task. Like scope__error_new(), these return NULL if memory has run out.
 */
const struct scope_error *scope__error_vformat(int code, const struct scope_error *cause,
                                               const char *trace, const char *format,
                                               va_list arguments)
    __attribute__((format(printf, 4, 0)));
const struct scope_error *scope__error_format(int code, const struct scope_error *cause,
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

/*
 * If a scoped::error holds `cancellation` as well as the caller does, makes it show `successor`
 * from now on. Returns whether it did.
 */
bool scope__error_supersede(const struct scope_error *cancellation,
                            const struct scope_error *successor);
/* A copy of `all` that lists `member` first. NULL if that is no member, or memory has run out. */
const struct scope_error *scope__error_led_by(const struct scope_error *all,
                                              const struct scope_error *member);

/* Shows an outcome without allocating, in `spare` if it has no description. */
const struct scope_error *scope__outcome_show(struct outcome outcome, struct scope_error *spare);

static inline struct outcome outcome_keep(struct outcome outcome)
{
    return (struct outcome){outcome.code, scope_error_keep(outcome.error)};
}

/* scope_error_print(), with no other thread's output between `prefix` and the error. */
void scope__error_print_after(const char *prefix, const struct scope_error *error, FILE *out);

/* Writes `name` with its control characters escaped, and then " at SITE" unless `site` is "". */
void scope__error_print_origin(const char *name, const char *site, FILE *out);
