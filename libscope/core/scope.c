/* Opening, joining and closing a scope, in the callback and the block form; and panics. */
#include "core/callback.h"
#include "core/checker.h"
#include "core/handle.h"
#include "core/join.h"
#include "core/options.h"
#include "errors/trace.h"

#include <errno.h>
#include <stdlib.h>

enum { MAX_TRACE = 4096 };

const struct ledger_hooks *scope__checker;

static int check_options(const struct scope_options *options)
{
    if ((unsigned)options->policy > SCOPE_AGGREGATE)
        return scope_fail(EINVAL, "scope: %d is no policy", (int)options->policy);
    if (options->max_concurrency < 0)
        return scope_fail(EINVAL, "scope: .max_concurrency is negative");
    if (options->on_failure && options->policy != SCOPE_SUPERVISE)
        return scope_fail(EINVAL, "scope: .on_failure needs SCOPE_SUPERVISE");
    if (options->grace < 0 || (options->grace && !options->interrupt))
        return scope_fail(EINVAL, "scope: .grace needs .interrupt, and must not be negative");
    if (options->value && !options->key)
        return scope_fail(EINVAL, "scope: .value needs a .key");
    if (!options->winner != !options->winner_size ||
        (options->winner && options->policy != SCOPE_FIRST_SUCCESS))
        return scope_fail(EINVAL, "scope: SCOPE_WINNER needs a pointer and SCOPE_FIRST_SUCCESS");
    return 0;
}

__attribute__((noinline)) static int apply_options(struct thread *self, struct scope *s,
                                                   const struct scope_options *options)
{
    int code = 0;
    struct scope_options converted;
    if (unlikely(options->size != sizeof *options)) {
        code = scope__options_convert(&converted, sizeof converted, options, "SCOPE_OPTIONS");
        options = &converted;
    }
    code = code ? code : check_options(options);
    if (code)
        return code;
    s->body.context.origin.name = options->name;
    s->policy = options->policy;
    s->on_failure = options->on_failure;
    s->on_failure_arg = options->on_failure_arg;
    s->limited = options->max_concurrency;
    if (s->limited)
        scope__limit_open(&s->limit, options->max_concurrency);
    if (options->read_sigmask)
        s->group.sigmask = scope__sigmask_read(self, true);
    if (options->shield)
        cancel_open(&s->node, NULL);
    s->key = options->key;
    s->value = options->value;
    s->prize = (struct prize){options->winner, options->winner_size, NULL};
    s->has_prize = options->winner;
    return scope__alarm_set(s, options);
}

/* Field by field, because clearing all of `s` would cost as much as running a task. */
static inline __attribute__((always_inline)) int open_scope(struct scope *s,
                                                            const struct scope_options *options,
                                                            const char *site, void *stack_bound)
{
    struct thread *self = thread_self();
    if (unlikely(!self))
        return ENOMEM;
    const struct task *opener = thread_task(self);
    bool nested = opener && opener->node;
    s->group.owner = self;
    atomic_init(&s->deadline, SCOPE_FOREVER);
    s->group.sigmask = nested ? opener->scope->group.sigmask : scope__sigmask_read(self, false);
    s->stack_bound = (uintptr_t)stack_bound;
    s->on_failure = NULL;
    s->on_failure_arg = NULL;
    s->group.generation = scope__fork_generation;
    s->group.fp_mode = fp_mode_get();
    s->policy = SCOPE_FAIL_FAST;
    s->limited = s->alarmed = s->has_prize = s->group.joining = false;
    atomic_init(&s->shutting_down, false);
    s->key = NULL;
    cancel_open(&s->node, nested ? opener->node : NULL);
    s->owned = 0;
    task_init(&s->body, self, s, site, TASK_BODY);
    atomic_init(&s->pending, PENDING_BIAS);
    atomic_init(&s->lock.held, false);
    s->result = (struct result){0};
    s->cleanups = s->memory = NULL;
    s->handles = (struct list){0};
    checker_opening(s, opener);

    int code = options ? apply_options(self, s, options) : 0;
    if (likely(!code))
        task_enter(self, &s->body);
    return code;
}

__attribute__((noinline)) static void conclude_body(struct scope *s, int code)
{
    struct outcome outcome = scope__task_conclude(&s->body, code);
    if (scope__result_is_cancellation(&s->body, outcome))
        scope__result_cut_short(s, cancel_cause(&s->node));
    else if (outcome.code)
        scope__result_fail(s, outcome, FROM_BODY);
    scope_error_release(outcome.error);
}

static void release_handles(void *arg)
{
    struct scope *s = arg;
    while (s->handles.first)
        scope_task_release(CONTAINER(s->handles.first, struct scope_task, link));
}

__attribute__((noinline)) static void release_resources(struct scope *s)
{
    /* Cleanups cannot spawn here any more, and they are cancelled only if the opener is. */
    scope__cancel_now(&s->node, scope__cause_finished);
    scope__result_stop_starting(s);
    s->body.node = s->node.parent;
    store_relaxed(&s->deadline, SCOPE_FOREVER);
    if (s->has_prize)
        scope__result_award(s);
    struct outcome outcome = {0};
    while (s->handles.first || s->cleanups || s->body.cleanups) {
        /* Cleanups may free what a result needs, and may use a handle. */
        scope__handles_destroy_unclaimed(s, &outcome);
        scope__task_run_cleanups(&s->body, &s->cleanups, &outcome);
        conclude_body(s, 0);
        if (!s->cleanups)
            scope__task_clean(&s->body, release_handles, s, &outcome);
    }
    if (outcome.code)
        scope__result_record(s, outcome, FROM_BODY);
    scope_error_release(outcome.error);
}

static void free_memory(struct cleanup *block)
{
    for (struct cleanup *next; block; block = next) {
        next = block->next;
        free(block);
    }
}

static inline bool is_plain_success(const struct scope *s)
{
    return !s->result.first.code && !load_relaxed(&s->result.cut_short) &&
           s->policy != SCOPE_FIRST_SUCCESS;
}

static int fail_to_opener(const struct scope *s, struct outcome outcome)
{
    /* Waiting for a child scope is a wait like any other. */
    const struct scope_error *cause = load_relaxed(&s->result.cut_short);
    if (cause && cause != load_relaxed(&s->node.cause))
        scope__result_wait_cut_short();
    return scope__fail_with(outcome);
}

static inline __attribute__((always_inline)) int close_scope(struct scope *s, int code)
{
    struct thread *self = s->group.owner;
    int held = hold_off_pthread_cancel(self);
    if (!task_ended_plainly(&s->body, code) && !is_inherited(s))
        conclude_body(s, code);
    join_tasks(self, s);
    if (is_inherited(s)) {
        task_leave(self, &s->body);
        allow_pthread_cancel(self, held);
        return scope__fail_inherited();
    }
    if (unlikely(s->alarmed))
        scope__alarm_clear(s);
    if (unlikely(s->cleanups || s->handles.first || s->has_prize))
        release_resources(s);
    if (unlikely(s->limited))
        scope__ring_free(&s->limit.backlog);

    struct outcome outcome = {0};
    if (unlikely(!is_plain_success(s)))
        outcome = scope__result_settle(s);
    task_leave(self, &s->body);
    cancel_close(&s->node);
    if (unlikely(load_relaxed(&s->node.cause)))
        scope_error_release(load_relaxed(&s->node.cause));
    checker_closed(s);
    free_memory(s->memory);
    allow_pthread_cancel(self, held);
    return unlikely(outcome.code) ? fail_to_opener(s, outcome) : 0;
}

__attribute__((noinline)) static int close_scope_slowly(struct scope *s, int code)
{
    return close_scope(s, code);
}

/* A wait's SCOPE_ECANCELED in `known` does not tell the program of a timeout or an interrupt. */
static bool hides_error(const struct scope *s, int code, int known)
{
    const struct result *result = &s->result;
    return result->first.code ? code != known || result->others || result->dropped
                              : scope__result_was_alarmed(s);
}

/*
 * An exception is leaving a C++ group, whose result is the last error. `thrown` was the last error
 * inside it. Returns whether the exception carries that result, after making it do so if possible.
 */
static bool exception_carries_result(const struct scope *s, const struct scope_error *thrown)
{
    const struct scope_error *result = scope_last_error();
    if (thrown == result || scope__error_supersede(thrown, result))
        return true;
    /* A supervisor's failures are independent, so none stands for the rest. */
    const struct scope_error *all =
        s->policy == SCOPE_SUPERVISE ? NULL : scope__error_led_by(result, thrown);
    if (all)
        scope__fail_with((struct outcome){all->code, all});
    return all;
}

/*
 * Closes a scope whose result may never be read. `known` is the error that the program itself put
 * there, or 0. Any other is passed up, except the cancellation that leaving early causes, and what
 * the exception of a group that is `throwing` carries.
 */
__attribute__((cold)) static int abandon_scope(struct scope *s, int known, bool throwing)
{
    int errno_inside = errno;
    struct last_error inside = s->body.context.last;
    scope_error_keep(inside.outcome.error);
    int code = close_scope_slowly(s, known);
    bool eventful = is_inherited(s) || s->result.first.code || scope__result_was_alarmed(s);
    bool worth_keeping = code ? inside.outcome.error != NULL : inside.outcome.code != 0;
    if (!eventful && worth_keeping) {
        /* The `return` may be carrying this failure's code, which needs its message. */
        scope__last_error_restore(inside);
        errno = errno_inside;
        return code;
    }
    const struct scope_error *thrown = throwing && inside.thrown ? inside.outcome.error : NULL;
    if (code && !is_inherited(s) && hides_error(s, code, known)) {
        if (thrown && exception_carries_result(s, thrown))
            scope_error_thrown_(); /* it may leave the next group too */
        else
            scope__run_pass_up_failure(code);
    }
    scope_error_release(inside.outcome.error);
    return code;
}

/* pthread_exit(), pthread_cancel() or an exception is leaving the body. */
static inline __attribute__((always_inline)) void close_if_unwinding(struct scope **open)
{
    struct scope *s = *open;
    if (likely(!s))
        return;
    if (current_task() != &s->body)
        scope__die(EXITED_IN_BLOCK);
    s->body.context.recover = NULL;
    abandon_scope(s, scope_fail(SCOPE_EPANIC, "scope: the body was unwound"), false);
}

int scope_run_(const char *site, scope_fn *body, void *arg, const struct scope_options *options)
{
    if (unlikely(!body))
        return scope_fail(EINVAL, "scope_run: the body is NULL");
    struct scope s;
    int code = open_scope(&s, options, site, __builtin_frame_address(0));
    if (unlikely(code))
        return code;
    struct scope *open __attribute__((cleanup(close_if_unwinding))) = &s;
    code = task_call(&open->body, body, arg);
    open = NULL;
    return close_scope(&s, code);
}

int(scope_run)(scope_fn *body, void *arg, const struct scope_options *options)
{
    return scope_run_(NO_SITE, body, arg, options);
}

int scope_nest_(const char *site, scope_fn *body, void *arg, const struct scope_options *options)
{
    int code = scope_run_(site, body, arg, options);
    if (unlikely(code))
        scope__run_pass_up_failure(code);
    return code;
}

int(scope_nest)(scope_fn *body, void *arg, const struct scope_options *options)
{
    return scope_nest_(NO_SITE, body, arg, options);
}

void scope_cancel(struct scope *s, const char *reason)
{
    if (!s || is_inherited(s))
        return;
    scope__result_stop_starting(s);
    scope__cancel_for_reason(&s->node, reason);
}

struct scope_block *scope_block_open_(struct scope_block *block, int *result,
                                      const struct scope_options *options, const char *site)
{
    _Static_assert(sizeof(struct scope) + CACHE_LINE <= sizeof block->storage, "part of the ABI");
    if (!result)
        scope__die("SCOPE_BLOCK needs somewhere to put its result");
    struct scope *s = (void *)(block->storage + -(uintptr_t)block->storage % CACHE_LINE);
    *result = open_scope(s, options, site, FRAME_TOP());
    block->scope = *result ? NULL : s;
    block->result = result;
    block->completed = false;
    return block->scope ? block : NULL;
}

__attribute__((cold)) static void leave_block_early(struct scope_block *block, bool throwing)
{
    struct scope *s = block->scope;
    /* Leaving with SCOPE_ESHUTDOWN counts as success further up, so the tasks keep their grace. */
    bool shut_down = s->body.context.last.met_shutdown && scope_shutting_down();
    if (!*block->result && !shut_down)
        scope_cancel(s, "scope: its block was left early");
    *block->result = abandon_scope(s, *block->result, throwing);
    if (shut_down && current_context())
        current_context()->last.met_shutdown = true; /* it may leave the next block too */
}

void scope_block_close_(struct scope_block *block)
{
    if (!block->scope)
        return;
    if (likely(block->completed))
        *block->result = close_scope(block->scope, *block->result);
    else
        leave_block_early(block, false);
}

void scope_block_unwind_(struct scope_block *block)
{
    leave_block_early(block, true);
}

int scope_call_begin_(struct scope_call_ *call, int64_t timeout, bool shield, const char *site)
{
    const struct scope_options *options =
        SCOPE_OPTIONS(.timeout = timeout ? timeout : -1, .shield = shield);
    scope_block_open_(&call->block, &call->result, options, site);
    return call->result;
}

/*
 * The call's own failure is no failure of its scope, and reaches the caller just as it was. What
 * does fail that scope, such as an error of scope_nest(), was meant for the caller's, and goes on.
 */
int scope_call_end_(struct scope_call_ *call, int code)
{
    struct scope *s = call->block.scope;
    call->block.scope = NULL;
    bool cancelled = scope__result_is_cancellation(&s->body, (struct outcome){.code = code});
    struct last_error inside = s->body.context.last;
    scope_error_keep(inside.outcome.error);
    int errno_inside = errno, result = close_scope_slowly(s, cancelled ? code : 0);
    if (s->result.first.code && !is_inherited(s)) {
        scope__run_pass_up_failure(result);
        if (inside.outcome.error == scope_last_error())
            inside.handled = current_task() && current_task()->context.last.handled;
    }
    if (code && !(cancelled && result)) {
        scope__last_error_restore(inside);
        errno = errno_inside;
        return code;
    }
    scope_error_release(inside.outcome.error);
    return result;
}

void scope_call_abandon_(struct scope_call_ *call)
{
    scope_block_close_(&call->block);
}

__attribute__((format(printf, 2, 3))) static const struct scope_error *
describe_panic(const char *trace, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const struct scope_error *error =
        scope__error_vformat(SCOPE_EPANIC, NULL, trace, format, arguments);
    va_end(arguments);
    return error;
}

void scope_panic(const char *format, ...)
{
    struct task *catcher = current_task();
    while (catcher && !catcher->context.recover)
        catcher = catcher->outer;
    char trace[MAX_TRACE];
    scope__trace_write(trace, sizeof trace,
                       catcher ? (uintptr_t)catcher->context.recover : UINTPTR_MAX);

    va_list arguments;
    va_start(arguments, format);
    const struct scope_error *reason =
        scope__error_vformat(SCOPE_EPANIC, NULL, trace, format, arguments);
    va_end(arguments);
    if (!catcher) {
        scope_error_print(reason, stderr);
        scope_error_release(reason);
        scope__die("scope_panic() outside any task or scope_run() body");
    }
    struct outcome panic = {.code = SCOPE_EPANIC};
    if (reason)
        panic.error = describe_panic(*trace ? trace : NULL, "%s: %s", scope_strerror(SCOPE_EPANIC),
                                     reason->message);
    scope_error_release(reason);
    scope__fail_with(panic);
    /* A block has nowhere to land, so it is joined here, while its locals still live. */
    for (struct task *block; (block = current_task()) != catcher;)
        if (close_scope_slowly(block->scope, SCOPE_EPANIC) != SCOPE_EPANIC)
            scope_wrap(SCOPE_EPANIC, "%s", scope_strerror(SCOPE_EPANIC)); /* a task failed first */
    scope__callback_remove_dying(catcher);
    scope__landing_jump(&catcher->context);
}
