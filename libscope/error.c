#include "error.h"

#include "thread.h"

#include <errno.h>
#include <stdlib.h>

enum { SHORT_MESSAGE = 256, MAX_ERRNO = 4095 };

const char *scope_strerror(int code)
{
    switch (code) {
    case SCOPE_ECANCELED:
        return "scope: cancelled";
    case SCOPE_ETIMEDOUT:
        return "scope: deadline exceeded";
    case SCOPE_EPANIC:
        return "scope: panic recovered";
    case SCOPE_EFAILED:
        return "scope: failed";
    default:
        return strerror(code < 0 && code >= -MAX_ERRNO ? -code : code);
    }
}

static const char *append_string(char **end, const char *string)
{
    if (!string)
        return NULL;
    char *start = *end;
    *end = stpcpy(start, string) + 1;
    return start;
}

const struct scope_error *error_new(const struct scope_error *model)
{
    size_t text_size = strlen(model->message) + strlen(model->task) + strlen(model->site) +
                       (model->trace ? strlen(model->trace) : 0) + 4;
    struct counted_error *made = malloc(sizeof *made + model->count * sizeof(void *) + text_size);
    if (!made)
        return NULL;
    const struct scope_error **members = (void *)(made + 1);
    for (size_t i = 0; i < model->count; i++)
        members[i] = scope_error_keep(model->errors[i]);
    char *text = (char *)(members + model->count);
    made->error = *model;
    made->error.message = append_string(&text, model->message);
    made->error.task = append_string(&text, model->task);
    made->error.site = append_string(&text, model->site);
    made->error.trace = append_string(&text, model->trace);
    made->error.cause = scope_error_keep(model->cause);
    made->error.errors = model->count ? members : NULL;
    atomic_init(&made->references, 1);
    atomic_init(&made->recorded, false);
    return &made->error;
}

/* A bare code is shown in borrowed storage, and marked by pointing `errors` at this. */
static const struct scope_error *const borrowed[1];

const struct scope_error *outcome_show(struct outcome outcome, struct scope_error *spare)
{
    if (outcome.error || !outcome.code)
        return outcome.error;
    const struct task *task = current_task();
    *spare = (struct scope_error){.code = outcome.code,
                                  .message = scope_strerror(outcome.code),
                                  .task = task ? task_name(task) : "",
                                  .site = task ? task->site : "",
                                  .errors = borrowed};
    return spare;
}

const struct scope_error *scope_error_keep(const struct scope_error *error)
{
    if (!error)
        return NULL;
    if (error->errors == borrowed)
        return error_new(error);
    struct counted_error *counted = (struct counted_error *)error;
    if (load_relaxed(&counted->references))
        atomic_fetch_add_explicit(&counted->references, 1, memory_order_relaxed);
    return error;
}

void scope_error_release(const struct scope_error *error)
{
    while (error) {
        struct counted_error *counted = (struct counted_error *)error;
        if (!load_relaxed(&counted->references))
            return;
        announce_release(counted);
        if (atomic_fetch_sub(&counted->references, 1) != 1)
            return;
        announce_acquire(counted);
        for (size_t i = 0; i < error->count; i++)
            scope_error_release(error->errors[i]);
        error = error->cause;
        free(counted);
    }
}

const struct scope_error *error_vformat(int code, const struct scope_error *cause,
                                        const char *trace, const char *format, va_list arguments)
{
    struct scope_error model;
    outcome_show((struct outcome){.code = SCOPE_EPANIC}, &model);
    model.code = code;
    model.cause = cause;
    model.trace = trace;

    char brief[SHORT_MESSAGE];
    va_list again;
    va_copy(again, arguments);
    int length = format ? vsnprintf(brief, sizeof brief, format, arguments) : -1;
    char *whole = length >= SHORT_MESSAGE ? malloc((size_t)length + 1) : NULL;
    if (whole)
        vsnprintf(whole, (size_t)length + 1, format, again);
    va_end(again);

    model.message = whole ? whole : length < 0 ? scope_strerror(code) : brief;
    const struct scope_error *error = error_new(&model);
    free(whole);
    return error;
}

const struct scope_error *error_format(int code, const struct scope_error *cause,
                                       const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const struct scope_error *error = error_vformat(code, cause, NULL, format, arguments);
    va_end(arguments);
    return error;
}

static struct last_error *last_error(struct thread *self)
{
    struct task *task = load_relaxed(&self->task);
    return task ? &task->last : &self->last;
}

/* Programs return errno as it is, or negated. */
static bool is_errno(int code)
{
    return code == errno || code == -errno;
}

/*
 * A code alone cannot say whether it belongs to the last error or to a later call of the C library
 * that failed in the same way. So errno is left different from the code, and only such a call can
 * make them equal again.
 */
int fail_with(struct outcome outcome)
{
    struct thread *self = thread_self();
    if (!self) {
        scope_error_release(outcome.error);
        return outcome.code;
    }
    struct last_error *last = last_error(self);
    scope_error_release(last->outcome.error);
    if (is_errno(outcome.code))
        errno = SCOPE_EFAILED; /* not 0, which `return errno` would turn into success */
    *last = (struct last_error){outcome, .errno_after = errno};
    return outcome.code;
}

void scope_error_clear(void)
{
    if (!this_thread)
        return;
    struct outcome *last = &last_error(this_thread)->outcome;
    scope_error_release(last->error);
    *last = (struct outcome){0};
}

void last_error_restore(struct last_error last)
{
    scope_error_clear();
    *last_error(this_thread) = last;
}

/* Whether `code` comes from a call of the C library that failed after the last error was set. */
static bool is_newer_than(const struct last_error *last, int code)
{
    return last->outcome.code && is_errno(code) && errno != last->errno_after;
}

struct outcome returned_failure(int code)
{
    const struct last_error *last = last_error(this_thread);
    if (is_newer_than(last, code))
        scope_error_clear();
    else if ((code == SCOPE_EFAILED || code == -SCOPE_EFAILED) && last->outcome.code &&
             last->errno_after == SCOPE_EFAILED)
        code = last->outcome.code; /* it returned the errno that fail_with() left */
    return last_failure(code);
}

struct outcome last_failure(int code)
{
    struct outcome *last = this_thread ? &last_error(this_thread)->outcome : NULL;
    if (last && last->code == code && last->error)
        return outcome_keep(*last);
    struct scope_error spare;
    struct outcome failure = {code,
                              scope_error_keep(outcome_show((struct outcome){code, NULL}, &spare))};
    /* So that returning the code later reports this same failure, and not a second one. */
    if (last && last->code == code)
        *last = outcome_keep(failure);
    return failure;
}

const struct scope_error *scope_last_error(void)
{
    struct thread *self = this_thread;
    return self ? outcome_show(last_error(self)->outcome, &self->undescribed) : NULL;
}

__attribute__((format(printf, 3, 0))) static int
fail_formatted(int code, const struct scope_error *cause, const char *format, va_list arguments)
{
    if (!code)
        code = SCOPE_EFAILED;
    return fail_with((struct outcome){code, error_vformat(code, cause, NULL, format, arguments)});
}

int scope_fail(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    code = fail_formatted(code, NULL, format, arguments);
    va_end(arguments);
    return code;
}

int scope_wrap(int code, const char *format, ...)
{
    if (this_thread && is_newer_than(last_error(this_thread), code))
        scope_error_clear();
    va_list arguments;
    va_start(arguments, format);
    code = fail_formatted(code, scope_last_error(), format, arguments);
    va_end(arguments);
    return code;
}

int fail_inherited(void)
{
    return scope_fail(ECHILD, "scope: opened before fork(), so its tasks are in the parent");
}

const struct scope_error *scope_error_find(const struct scope_error *error, int code)
{
    for (; error; error = error->cause) {
        for (size_t i = 0; i < error->count; i++) {
            const struct scope_error *found = scope_error_find(error->errors[i], code);
            if (found)
                return found;
        }
        if (error->code == code)
            return error;
    }
    return NULL;
}
