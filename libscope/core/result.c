#include "core/result.h"

#include "core/handle.h"

#include <errno.h>
#include <stdlib.h>

/* A supervisor may run for months, so only SCOPE_AGGREGATE keeps more. */
enum { MAX_FAILURES = 64 };

/* For `starting`. A failure chooses the second, unless anything else has chosen the third. */
enum { UNDECIDED, STARTS_ALL, STARTS_NONE };

/* errors[0] is left for the first failure. */
struct failures {
    size_t count, capacity;
    bool has_panic;
    const struct scope_error *errors[];
};

bool scope__result_is_cancellation(const struct task *task, struct outcome outcome)
{
    return outcome.code == SCOPE_ECANCELED && task_cancel_cause(task);
}

/* Whether the caller is in, or below, a cleanup that runs after the last task of `s`. */
static bool is_in_deferred_cleanup(const struct scope *s)
{
    const struct task *task = current_task();
    while (task && task->scope != s)
        task = task_parent(task);
    return task == &s->body && s->body.node != &s->node;
}

void scope__result_cut_short(struct scope *s, const struct scope_error *cause)
{
    /* A daemon cannot help asking for more just as the scope's own work is finished. */
    if ((load_relaxed(&s->node.cause) != scope__cause_finished || is_in_deferred_cleanup(s)) &&
        !load_relaxed(&s->result.cut_short))
        store_relaxed(&s->result.cut_short, cause);
}

static bool is_alarm(const struct scope_error *cause)
{
    return cause == scope__cause_deadline || cause == scope__cause_interrupt;
}

void scope__result_wait_cut_short(void)
{
    struct task *task = current_task();
    const struct scope_error *cause = task_cancel_cause(task);
    if (!cause || handle_is_dispensable(task->handle))
        return;
    /* A scope has a cause of its own only if that came before any ancestor's. */
    bool imposed = cause != load_relaxed(&task->scope->node.cause) || is_alarm(cause);
    if (imposed)
        store_relaxed(&task->scope->result.cut_short, cause);
    if (imposed || cause == scope__cause_failure || cause->code != SCOPE_ECANCELED)
        task->incomplete |= INCOMPLETE_CUT_SHORT;
}

int scope__fail_cancelled(void)
{
    scope__result_wait_cut_short();
    return fail_bare(SCOPE_ECANCELED);
}

int scope__unless_cancelled(int code)
{
    if (scope_cancelled())
        return scope__fail_cancelled();
    return code ? fail_bare(code) : 0;
}

int scope__fail_wait(int code)
{
    if (code == SCOPE_ECANCELED)
        return scope__fail_cancelled();
    if (code == SCOPE_ETIMEDOUT)
        return fail_bare(code);
    return scope_fail(code, "scope: cannot wait for a descriptor: %s", strerror(code));
}

bool scope__result_starts_all(const struct scope *s)
{
    return atomic_load(&s->result.starting) == STARTS_ALL &&
           !(s->node.parent && cancel_cause(s->node.parent));
}

void scope__result_stop_starting(struct scope *s)
{
    if (unlikely(s->policy == SCOPE_AGGREGATE))
        atomic_store(&s->result.starting, STARTS_NONE);
}

bool scope__result_was_alarmed(const struct scope *s)
{
    const struct scope_error *cause = load_relaxed(&s->result.cut_short);
    return is_alarm(cause) && cause == load_relaxed(&s->node.cause);
}

/* A task that returns the error of a task that it awaited reports nothing new. */
static bool is_repeat(const struct result *result, const struct scope_error *error)
{
    if (!error || !error_mark_recorded(error))
        return false;
    for (size_t i = 1; result->others && i < result->others->count; i++)
        if (result->others->errors[i] == error)
            return true;
    return error == result->first.error;
}

/* Returns `others` as it is if memory has run out. */
static struct failures *grow(struct failures *others)
{
    size_t capacity = others ? 2 * others->capacity : MAX_FAILURES;
    struct failures *grown = realloc(others, sizeof *grown + capacity * sizeof(void *));
    if (!grown)
        return others;
    if (!others)
        *grown = (struct failures){.count = 1};
    grown->capacity = capacity;
    return grown;
}

/* Takes over the reference. Returns one to release. */
static const struct scope_error *add_other(struct scope *s, const struct scope_error *error)
{
    struct result *result = &s->result;
    struct failures *others = result->others;
    if (error && (!others || (others->count == others->capacity && s->policy == SCOPE_AGGREGATE)))
        others = result->others = grow(others);
    if (!others || !error) {
        result->dropped++;
        return error;
    }
    bool first_panic = !others->has_panic && scope_error_find(error, SCOPE_EPANIC);
    others->has_panic |= first_panic;
    if (others->count < others->capacity) {
        others->errors[others->count++] = error;
        return NULL;
    }
    result->dropped++;
    if (!first_panic)
        return error;
    const struct scope_error *evicted = others->errors[others->count - 1];
    others->errors[others->count - 1] = error;
    return evicted;
}

static bool is_panic(struct outcome outcome)
{
    return outcome.code == SCOPE_EPANIC || scope_error_find(outcome.error, SCOPE_EPANIC);
}

/* The scope returns the earliest of its failures that have the highest rank. */
enum rank {
    RANK_NONE,
    RANK_CANCELLATION, /* from awaiting another scope's task; the reason may still be on its way */
    RANK_ERROR,
    RANK_PANIC /* only where failures are expected */
};

static enum rank rank_of(const struct scope *s, struct outcome outcome)
{
    if (s->policy == SCOPE_FIRST_SUCCESS && is_panic(outcome))
        return RANK_PANIC;
    if (outcome.code == SCOPE_ECANCELED)
        return RANK_CANCELLATION;
    return outcome.code ? RANK_ERROR : RANK_NONE;
}

void scope__result_record(struct scope *s, struct outcome failure, enum failure_source source)
{
    struct result *result = &s->result;
    const struct scope_error *unused = NULL;
    enum rank rank = rank_of(s, failure);
    spin_lock(&s->lock);
    result->beats_win |= rank == RANK_PANIC || source == FROM_BODY;
    if (!is_repeat(result, failure.error)) {
        struct outcome other = outcome_keep(failure);
        if (rank > rank_of(s, result->first)) {
            other = result->first;
            result->first = failure;
        }
        if (other.code)
            unused = add_other(s, other.error);
    }
    spin_unlock(&s->lock);
    scope_error_release(unused);
}

void scope__result_enforce(struct scope *s, struct outcome outcome, enum failure_source source)
{
    bool aggregates = s->policy == SCOPE_AGGREGATE;
    if (outcome.code && (source == FROM_BODY || s->policy == SCOPE_FAIL_FAST || aggregates)) {
        if (aggregates && !cancel_cause(&s->node))
            atomic_compare_exchange_strong(&s->result.starting, &(unsigned char){UNDECIDED},
                                           STARTS_ALL);
        scope__cancel_now(&s->node, outcome.error ? outcome.error : scope__cause_failure);
    } else if (!outcome.code && s->policy == SCOPE_FIRST_SUCCESS) {
        store_relaxed(&s->result.won, true);
        scope__cancel_now(&s->node, scope__cause_won);
    }
}

void scope__result_fail(struct scope *s, struct outcome failure, enum failure_source source)
{
    scope__result_record(s, failure, source);
    scope__result_enforce(s, failure, source);
}

int scope__result_refuse(struct scope *s, int code)
{
    struct outcome refusal = scope__last_failure(code);
    scope__result_fail(s, refusal, FROM_REFUSAL);
    scope_error_release(refusal.error);
    return code;
}

bool scope__result_compete(struct scope *s, struct scope_task *handle)
{
    if (!s->has_prize)
        return true;
    if (!handle || !handle->result)
        return false;
    struct scope_task *none = NULL;
    if (atomic_compare_exchange_strong(&s->prize.winner, &none, handle))
        atomic_fetch_add(&handle->references, 1);
    return true;
}

void scope__result_award(struct scope *s)
{
    struct scope_task *winner = load_relaxed(&s->prize.winner);
    if (!winner)
        return;
    if (!s->result.beats_win) {
        memcpy(s->prize.value, winner->result, s->prize.size);
        store_relaxed(&winner->claimed, true);
    }
    scope__handle_release(winner);
}

static struct outcome aggregate(struct result *result)
{
    if (!result->others && !result->dropped)
        return outcome_keep(result->first);
    struct scope_error spare;
    const struct scope_error *first = scope_error_keep(scope__outcome_show(result->first, &spare));
    if (!first)
        return result->first;
    struct scope_error model = *first;
    model.cause = NULL;
    model.errors = &first;
    model.count = 1;
    model.dropped = result->dropped;
    if (result->others) {
        result->others->errors[0] = first;
        model.errors = result->others->errors;
        model.count = result->others->count;
    }
    const struct scope_error *all = scope__error_new(&model);
    if (all)
        scope_error_release(first);
    return (struct outcome){result->first.code, all ? all : first};
}

static struct outcome describe(int code, const struct scope_error *cause, const char *message)
{
    return (struct outcome){code, scope__error_format(code, cause, "%s", message)};
}

static struct outcome describe_cancellation(const struct scope_error *cause)
{
    return describe(SCOPE_ECANCELED, cause, scope_strerror(SCOPE_ECANCELED));
}

/* Whether an ancestor stopped tasks that might have won, and so made up for the failures. */
static bool race_was_called_off(const struct scope *s)
{
    return s->policy == SCOPE_FIRST_SUCCESS && !s->result.beats_win &&
           load_relaxed(&s->result.cut_short) && !load_relaxed(&s->node.cause);
}

static struct outcome decide(struct scope *s)
{
    struct result *result = &s->result;
    if (load_relaxed(&result->won) && !result->beats_win)
        return (struct outcome){0};
    const struct scope_error *cause = load_relaxed(&result->cut_short);
    if (result->first.code && race_was_called_off(s)) {
        scope_error_release(add_other(s, result->first.error));
        result->first = describe_cancellation(cause);
    }
    if (result->first.code)
        return aggregate(result);
    if (cause == scope__cause_deadline && scope__result_was_alarmed(s))
        return describe(SCOPE_ETIMEDOUT, NULL, cause->message);
    if (cause)
        return describe_cancellation(cause);
    return describe(ENODATA, NULL, "scope: no task succeeded");
}

struct outcome scope__result_settle(struct scope *s)
{
    struct outcome outcome = decide(s);
    struct failures *others = s->result.others;
    for (size_t i = 1; others && i < others->count; i++)
        scope_error_release(others->errors[i]);
    free(others);
    scope_error_release(s->result.first.error);
    return outcome;
}
