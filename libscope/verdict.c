#include "verdict.h"

#include "cancel.h"
#include "detail.h"
#include "error.h"

#include <errno.h>
#include <stdlib.h>

/* A supervisor may run for months, so only SCOPE_AGGREGATE keeps more. */
enum { MAX_FAILURES = 64 };

/* errors[0] is left for the first failure. */
struct failures {
    size_t count, capacity;
    bool has_panic;
    const struct scope_error *errors[];
};

bool is_cancellation(const struct task *task, struct outcome outcome)
{
    return outcome.code == SCOPE_ECANCELED && task_cancel_cause(task);
}

void verdict_cut_short(struct scope *s, const struct scope_error *cause)
{
    /* Once its own work is finished, only daemons and cleanups can still be asking for more. */
    if (load_relaxed(&s->node.cause) != cause_finished && !load_relaxed(&s->verdict.cut_short))
        store_relaxed(&s->verdict.cut_short, cause);
}

static bool is_alarm(const struct scope_error *cause)
{
    return cause == cause_deadline || cause == cause_interrupt;
}

void verdict_wait_cut_short(void)
{
    struct task *task = current_task();
    const struct scope_error *cause = task_cancel_cause(task);
    if (!cause || detail_is_dispensable(task->detail))
        return;
    /* A scope has a cause of its own only if that came before any ancestor's. */
    if (cause == load_relaxed(&task->scope->node.cause) && !is_alarm(cause))
        return;
    task->incomplete = true;
    store_relaxed(&task->scope->verdict.cut_short, cause);
}

int fail_cancelled(void)
{
    verdict_wait_cut_short();
    return fail_bare(SCOPE_ECANCELED);
}

bool verdict_starts_all(const struct scope *s)
{
    return atomic_load(&s->verdict.starts_all) && !(s->node.parent && cancel_cause(s->node.parent));
}

bool verdict_was_alarmed(const struct scope *s)
{
    const struct scope_error *cause = load_relaxed(&s->verdict.cut_short);
    return is_alarm(cause) && cause == load_relaxed(&s->node.cause);
}

/* A task that returns the error of a task that it awaited reports nothing new. */
static bool is_repeat(const struct verdict *verdict, const struct scope_error *error)
{
    if (!error || !error_mark_recorded(error))
        return false;
    for (size_t i = 1; verdict->others && i < verdict->others->count; i++)
        if (verdict->others->errors[i] == error)
            return true;
    return error == verdict->first.error;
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
    struct verdict *verdict = &s->verdict;
    struct failures *others = verdict->others;
    if (error && (!others || (others->count == others->capacity && s->policy == SCOPE_AGGREGATE)))
        others = verdict->others = grow(others);
    if (!others || !error) {
        verdict->dropped++;
        return error;
    }
    bool first_panic = !others->has_panic && scope_error_find(error, SCOPE_EPANIC);
    others->has_panic |= first_panic;
    if (others->count < others->capacity) {
        others->errors[others->count++] = error;
        return NULL;
    }
    verdict->dropped++;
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

void verdict_record(struct scope *s, struct outcome failure, enum failure_source source)
{
    struct verdict *verdict = &s->verdict;
    const struct scope_error *unused = NULL;
    /* Where failures are expected, a panic comes before them. */
    bool leads = s->policy == SCOPE_FIRST_SUCCESS && is_panic(failure);
    spin_lock(&s->lock);
    if (!is_repeat(verdict, failure.error)) {
        struct outcome other = outcome_keep(failure);
        if (!verdict->first.code || (leads && !is_panic(verdict->first))) {
            other = verdict->first;
            verdict->first = failure;
        }
        verdict->beats_win |= leads || source == FROM_BODY;
        if (other.code)
            unused = add_other(s, other.error);
    }
    spin_unlock(&s->lock);
    scope_error_release(unused);
}

void verdict_enforce(struct scope *s, struct outcome outcome, enum failure_source source)
{
    bool aggregates = s->policy == SCOPE_AGGREGATE;
    if (outcome.code && (source == FROM_BODY || s->policy == SCOPE_FAIL_FAST || aggregates)) {
        if (aggregates && !cancel_cause(&s->node))
            atomic_store(&s->verdict.starts_all, true);
        cancel(&s->node, outcome.error ? outcome.error : cause_failure);
    } else if (!outcome.code && s->policy == SCOPE_FIRST_SUCCESS) {
        store_relaxed(&s->verdict.won, true);
        cancel(&s->node, cause_won);
    }
}

void verdict_fail(struct scope *s, struct outcome failure, enum failure_source source)
{
    verdict_record(s, failure, source);
    verdict_enforce(s, failure, source);
}

int verdict_refuse(struct scope *s, int code)
{
    struct outcome refusal = last_failure(code);
    verdict_fail(s, refusal, FROM_REFUSAL);
    scope_error_release(refusal.error);
    return code;
}

static struct outcome aggregate(struct verdict *verdict)
{
    if (!verdict->others && !verdict->dropped)
        return outcome_keep(verdict->first);
    struct scope_error spare;
    const struct scope_error *first = scope_error_keep(outcome_show(verdict->first, &spare));
    if (!first)
        return verdict->first;
    struct scope_error model = *first;
    model.cause = NULL;
    model.errors = &first;
    model.count = 1;
    model.dropped = verdict->dropped;
    if (verdict->others) {
        verdict->others->errors[0] = first;
        model.errors = verdict->others->errors;
        model.count = verdict->others->count;
    }
    const struct scope_error *all = error_new(&model);
    if (all)
        scope_error_release(first);
    return (struct outcome){verdict->first.code, all ? all : first};
}

static struct outcome describe(int code, const struct scope_error *cause, const char *message)
{
    return (struct outcome){code, error_format(code, cause, "%s", message)};
}

static struct outcome decide(struct scope *s)
{
    struct verdict *verdict = &s->verdict;
    if (load_relaxed(&verdict->won) && !verdict->beats_win)
        return (struct outcome){0};
    if (verdict->first.code)
        return aggregate(verdict);
    const struct scope_error *cause = load_relaxed(&verdict->cut_short);
    if (cause == cause_deadline && verdict_was_alarmed(s))
        return describe(SCOPE_ETIMEDOUT, NULL, cause->message);
    if (cause)
        return describe(SCOPE_ECANCELED, cause, scope_strerror(SCOPE_ECANCELED));
    return describe(ENODATA, NULL, "scope: no task succeeded");
}

struct outcome verdict_reach(struct scope *s)
{
    struct outcome outcome = decide(s);
    struct failures *others = s->verdict.others;
    for (size_t i = 1; others && i < others->count; i++)
        scope_error_release(others->errors[i]);
    free(others);
    scope_error_release(s->verdict.first.error);
    return outcome;
}
