#include "errors/last_error.h"

#include <errno.h>

static struct thread_with_errors *errors_of(struct thread *thread)
{
    return CONTAINER(thread, struct thread_with_errors, thread);
}

void scope__last_error_clear_thread(struct thread *thread)
{
    struct outcome *last = &errors_of(thread)->last.outcome;
    scope_error_release(last->error);
    *last = (struct outcome){0};
}

static struct last_error *last_error(struct thread *self)
{
    struct error_context *context = load_relaxed(&self->context);
    return context ? &context->last : &errors_of(self)->last;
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
int scope__fail_with(struct outcome outcome)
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
    bool met_shutdown = last->met_shutdown || outcome.code == SCOPE_ESHUTDOWN;
    *last = (struct last_error){outcome, .errno_after = errno, .met_shutdown = met_shutdown};
    return outcome.code;
}

void scope_error_clear(void)
{
    if (!scope__this_thread)
        return;
    struct last_error *last = last_error(scope__this_thread);
    scope_error_release(last->outcome.error);
    *last = (struct last_error){0};
}

void scope_error_thrown_(void)
{
    if (scope__this_thread)
        last_error(scope__this_thread)->thrown = true;
}

void scope__last_error_restore(struct last_error last)
{
    last.met_shutdown |= last_error(scope__this_thread)->met_shutdown;
    scope_error_clear();
    *last_error(scope__this_thread) = last;
}

/* Whether `code` comes from a call of the C library that failed after the last error was set. */
static bool is_newer_than(const struct last_error *last, int code)
{
    return last->outcome.code && is_errno(code) && errno != last->errno_after;
}

struct outcome scope__returned_failure(int code)
{
    const struct last_error *last = last_error(scope__this_thread);
    if (is_newer_than(last, code))
        scope_error_clear();
    else if ((code == SCOPE_EFAILED || code == -SCOPE_EFAILED) && last->outcome.code &&
             last->errno_after == SCOPE_EFAILED)
        code = last->outcome.code; /* it returned the errno that scope__fail_with() left */
    return scope__last_failure(code);
}

struct outcome scope__last_failure(int code)
{
    struct outcome *last = scope__this_thread ? &last_error(scope__this_thread)->outcome : NULL;
    if (last && last->code == code && last->error)
        return outcome_keep(*last);
    struct scope_error spare;
    struct outcome failure = {
        code, scope_error_keep(scope__outcome_show((struct outcome){code, NULL}, &spare))};
    /* So that returning the code later reports this same failure, and not a second one. */
    if (last && last->code == code)
        *last = outcome_keep(failure);
    return failure;
}

const struct scope_error *scope_last_error(void)
{
    struct thread *self = scope__this_thread;
    return self ? scope__outcome_show(last_error(self)->outcome, &errors_of(self)->undescribed)
                : NULL;
}

__attribute__((format(printf, 3, 0))) static int
fail_formatted(int code, const struct scope_error *cause, const char *format, va_list arguments)
{
    if (!code)
        code = SCOPE_EFAILED;
    return scope__fail_with(
        (struct outcome){code, scope__error_vformat(code, cause, NULL, format, arguments)});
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
    bool unrelated = scope__this_thread && is_newer_than(last_error(scope__this_thread), code);
    va_list arguments;
    va_start(arguments, format);
    code = fail_formatted(code, unrelated ? NULL : scope_last_error(), format, arguments);
    va_end(arguments);
    return code;
}

int scope__fail_inherited(void)
{
    return scope_fail(ECHILD, "scope: opened before fork(), so its tasks are in the parent");
}
