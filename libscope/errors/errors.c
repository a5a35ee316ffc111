#include "errors/errors.h"

#include "errors/last_error.h"

#include <errno.h>
#include <stdlib.h>

enum { SHORT_MESSAGE = 256, MAX_ERRNO = 4095, MAX_STATUS = 255 };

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
    case SCOPE_ESHUTDOWN:
        return "scope: shutting down";
    case SCOPE_EXITED(MAX_STATUS)... SCOPE_EXITED(1):
        return "scope: a subprocess failed";
    case SCOPE_KILLED(MAX_STATUS)... SCOPE_KILLED(1):
        return "scope: a subprocess was killed";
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

const struct scope_error *scope__error_new(const struct scope_error *model)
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
    made->payload = NULL;
    atomic_init(&made->successor, NULL);
    return &made->error;
}

/* A bare code is shown in borrowed storage, and marked by pointing `errors` at this. */
static const struct scope_error *const borrowed[1];

const struct scope_error *scope__outcome_show(struct outcome outcome, struct scope_error *spare)
{
    if (outcome.error || !outcome.code)
        return outcome.error;
    const struct error_context *context = current_context();
    *spare = (struct scope_error){.code = outcome.code,
                                  .message = scope_strerror(outcome.code),
                                  .task = context ? origin_name(&context->origin) : "",
                                  .site = context ? context->origin.site : "",
                                  .errors = borrowed};
    return spare;
}

const struct scope_error *scope_error_keep(const struct scope_error *error)
{
    if (!error)
        return NULL;
    if (error->errors == borrowed)
        return scope__error_new(error);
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
        scope_error_release(load_relaxed(&counted->successor));
        error = error->cause;
        if (counted->payload)
            counted->destroy_payload(counted->payload);
        free(counted);
    }
}

bool scope__error_supersede(const struct scope_error *cancellation,
                            const struct scope_error *successor)
{
    struct counted_error *counted = (struct counted_error *)cancellation;
    if (cancellation->code != SCOPE_ECANCELED || load_relaxed(&counted->recorded) ||
        load_relaxed(&counted->references) < 2 || !(successor = scope_error_keep(successor)))
        return false;
    if (atomic_compare_exchange_strong(&counted->successor, &(const struct scope_error *){NULL},
                                       successor))
        return true;
    scope_error_release(successor);
    return false;
}

const struct scope_error *scope_error_current_(const struct scope_error *error)
{
    const struct scope_error *successor =
        error ? atomic_load(&((struct counted_error *)error)->successor) : NULL;
    return successor ? scope_error_current_(successor) : error;
}

const struct scope_error *scope__error_led_by(const struct scope_error *all,
                                              const struct scope_error *member)
{
    size_t index = 0;
    while (index < all->count && all->errors[index] != member)
        index++;
    if (index == all->count)
        return NULL;
    struct scope_error model = *member;
    model.cause = NULL;
    model.errors = all->errors;
    model.count = all->count;
    model.dropped = all->dropped;
    const struct scope_error *copy = scope__error_new(&model);
    if (copy) {
        const struct scope_error **members = (const struct scope_error **)copy->errors;
        memmove(members + 1, members, index * sizeof(void *));
        members[0] = member;
    }
    return copy;
}

int scope_fail_carrying_(int code, const char *message, void *payload, scope_cleanup_fn *destroy)
{
    const struct scope_error *error = scope__error_format(code, NULL, "%s", message);
    if (error) {
        ((struct counted_error *)error)->payload = payload;
        ((struct counted_error *)error)->destroy_payload = destroy;
    } else {
        destroy(payload);
    }
    return scope__fail_with((struct outcome){code, error});
}

void *scope_error_payload_(const struct scope_error *error)
{
    while (error && error->count)
        error = error->errors[0];
    return error && error->errors != borrowed ? ((const struct counted_error *)error)->payload
                                              : NULL;
}

int scope_fail_again_(const struct scope_error *error)
{
    return scope__fail_with((struct outcome){error->code, scope_error_keep(error)});
}

const struct scope_error *scope__error_vformat(int code, const struct scope_error *cause,
                                               const char *trace, const char *format,
                                               va_list arguments)
{
    struct scope_error model;
    scope__outcome_show((struct outcome){.code = SCOPE_EPANIC}, &model);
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
    const struct scope_error *error = scope__error_new(&model);
    free(whole);
    return error;
}

const struct scope_error *scope__error_format(int code, const struct scope_error *cause,
                                              const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const struct scope_error *error = scope__error_vformat(code, cause, NULL, format, arguments);
    va_end(arguments);
    return error;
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
