#include "core/alarm.h"

#include "core/core.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

struct alarms scope__alarms;

static atomic_bool interrupted;

static void place(struct scope *s, size_t index)
{
    scope__alarms.heap[index] = s;
    s->alarm.heap_index = index;
}

/* On a tie the outer scope comes first, so that the timeout is its own. */
static bool is_before(const struct scope *a, const struct scope *b)
{
    int64_t left = load_relaxed(&a->deadline), right = load_relaxed(&b->deadline);
    return left < right || (left == right && a->node.depth < b->node.depth);
}

/* Puts `s` in the hole at `index`, or wherever above or below that it belongs. */
static void sift(struct scope *s, size_t index)
{
    struct scope **heap = scope__alarms.heap;
    for (; index > 1 && is_before(s, heap[index / 2]); index /= 2)
        place(heap[index / 2], index);
    for (size_t child; (child = 2 * index) <= scope__alarms.count; index = child) {
        child += child < scope__alarms.count && is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], s))
            break;
        place(heap[child], index);
    }
    place(s, index);
}

static int heap_insert(struct scope *s)
{
    if (scope__alarms.count + 1 >= scope__alarms.capacity) {
        size_t capacity = 2 * scope__alarms.capacity + 16;
        struct scope **heap = realloc(scope__alarms.heap, capacity * sizeof(void *));
        if (!heap)
            return ENOMEM;
        scope__alarms.heap = heap;
        scope__alarms.capacity = capacity;
    }
    sift(s, ++scope__alarms.count);
    return 0;
}

static void heap_remove(struct scope *s)
{
    struct scope *last = scope__alarms.heap[scope__alarms.count--];
    if (last != s)
        sift(last, s->alarm.heap_index);
    s->alarm.heap_index = 0;
}

static bool is_raised(const struct scope_interrupt *interrupt)
{
    return __atomic_load_n(&interrupt->raised_, __ATOMIC_SEQ_CST);
}

/* The next five need the pool's lock. */

static void prepare(struct scope *s)
{
    if (s->alarmed)
        return;
    s->alarm = (struct alarm){.latest = SCOPE_FOREVER};
    s->alarmed = true;
}

/* Returns 0 or an errno value. Sets `*sooner` if the watcher must be woken. */
static int move_deadline(struct scope *s, int64_t deadline, bool *sooner)
{
    prepare(s);
    deadline = MIN(deadline, s->alarm.latest);
    if (s->alarm.heap_index)
        heap_remove(s);
    store_relaxed(&s->deadline, deadline);
    if (deadline == SCOPE_FOREVER)
        return 0;
    int code = scope__watcher_start();
    code = code ? code : heap_insert(s);
    *sooner |= !code && scope__watcher_expect(deadline);
    return code;
}

static void fire(struct scope *s, const struct scope_error *cause, struct list *fired)
{
    scope__result_stop_starting(s);
    scope__cancel_mark(&s->node, cause, fired);
}

/* A grace that cannot be timed is not given. */
static void shut_down(struct scope *s, int64_t grace, struct list *fired, bool *sooner)
{
    if (cancel_cause(&s->node))
        return;
    prepare(s);
    s->alarm.latest = MIN(s->alarm.latest, scope__time_after(grace));
    if (move_deadline(s, load_relaxed(&s->deadline), sooner) || grace <= 0)
        fire(s, scope__cause_deadline, fired);
    announce_release(&s->shutting_down);
    if (!atomic_exchange(&s->shutting_down, true))
        scope__cancel_nudge(&s->node);
}

static void interrupt_if_raised(struct scope *s, struct list *fired, bool *sooner)
{
    if (!is_raised(s->alarm.interrupt))
        return;
    if (s->alarm.grace)
        shut_down(s, s->alarm.grace, fired, sooner);
    else
        fire(s, scope__cause_interrupt, fired);
}

static void unlock_and_notify(struct list *fired, bool sooner)
{
    scope__pool_unlock();
    if (sooner)
        scope__watcher_wake();
    scope__cancel_notify(fired);
}

static int fail_to_watch(int code)
{
    return scope_fail(code, "scope: cannot watch for its deadline or interrupt: %s",
                      strerror(code));
}

int scope__alarm_set(struct scope *s, const struct scope_options *options)
{
    int64_t deadline = options->deadline ? options->deadline : SCOPE_FOREVER;
    if (options->timeout && options->timeout != SCOPE_FOREVER) {
        int64_t end = scope__time_after(options->timeout);
        deadline = MIN(deadline, end);
    }
    if (deadline == SCOPE_FOREVER && !options->interrupt)
        return 0;
    /* Reading the clock again costs as much as a small task. */
    bool is_far_off = !options->deadline && options->timeout >= SCOPE_MS(1);
    if (deadline != SCOPE_FOREVER && !is_far_off && deadline <= scope_now()) {
        if (s->node.parent && scope_deadline() <= deadline)
            scope__alarms_fire(); /* an ancestor's came first, even if the watcher is late */
        store_relaxed(&s->deadline, deadline);
        scope__cancel_now(&s->node, scope__cause_deadline);
        return 0;
    }
    struct list fired = {0};
    bool sooner = false;
    scope__pool_lock();
    int code = scope__watcher_start();
    code = code ? code : move_deadline(s, deadline, &sooner);
    if (!code && options->interrupt) {
        s->alarm.interrupt = options->interrupt;
        s->alarm.grace = options->grace;
        list_append(&scope__alarms.interruptible, &s->alarm.link);
        interrupt_if_raised(s, &fired, &sooner);
    }
    unlock_and_notify(&fired, sooner);
    return code ? fail_to_watch(code) : 0;
}

int scope_set_deadline(struct scope *s, int64_t deadline)
{
    if (!s)
        return scope_fail(EINVAL, "scope_set_deadline: no scope");
    if (is_inherited(s))
        return scope__fail_inherited();
    struct list fired = {0};
    bool sooner = false;
    scope__pool_lock();
    int code = cancel_cause(&s->node) ? SCOPE_ECANCELED : move_deadline(s, deadline, &sooner);
    if (!code && deadline <= scope_now())
        fire(s, scope__cause_deadline, &fired);
    unlock_and_notify(&fired, sooner);
    if (code == SCOPE_ECANCELED)
        return fail_bare(code);
    return code ? scope__result_refuse(s, fail_to_watch(code)) : 0;
}

void scope_shutdown(struct scope *s, int64_t grace)
{
    if (!s || is_inherited(s))
        return;
    struct list fired = {0};
    bool sooner = false;
    scope__pool_lock();
    shut_down(s, grace, &fired, &sooner);
    unlock_and_notify(&fired, sooner);
}

const struct scope *scope__shutdown_around_caller(void)
{
    for (struct scope *s = scope_around_caller(); s; s = scope_above(s)) {
        if (atomic_load(&s->shutting_down)) {
            announce_acquire(&s->shutting_down);
            return s;
        }
    }
    return NULL;
}

/* Notes the answer for leave_block_early(), in each body that the caller is in. */
bool scope_shutting_down(void)
{
    const struct scope *s = scope__shutdown_around_caller();
    for (struct task *task = current_task(); s && task->kind == TASK_BODY; task = task->outer) {
        task->context.last.met_shutdown = true;
        if (task->scope == s)
            break;
    }
    return s;
}

void scope__alarm_clear(struct scope *s)
{
    scope__pool_lock();
    if (s->alarm.heap_index)
        heap_remove(s);
    if (s->alarm.interrupt)
        list_remove(&scope__alarms.interruptible, &s->alarm.link);
    bool oversleeps = !scope__alarms_pending() && scope__watcher_expect_none();
    scope__pool_unlock();
    if (oversleeps)
        scope__watcher_wake();
}

void scope__alarms_fire(void)
{
    struct list fired = {0};
    scope__pool_lock();
    int64_t now = scope_now();
    while (scope__alarms.count && scope__alarms.heap[1]->deadline <= now) {
        struct scope *s = scope__alarms.heap[1];
        heap_remove(s);
        fire(s, scope__cause_deadline, &fired);
    }
    bool sooner = false;
    if (atomic_exchange(&interrupted, false))
        for (struct link *link = scope__alarms.interruptible.first; link; link = link->next)
            interrupt_if_raised(CONTAINER(link, struct scope, alarm.link), &fired, &sooner);
    unlock_and_notify(&fired, sooner);
}

int64_t scope__alarms_next(void)
{
    return scope__alarms.count ? scope__alarms.heap[1]->deadline : SCOPE_FOREVER;
}

bool scope__alarms_pending(void)
{
    return scope__alarms.count || scope__alarms.interruptible.first;
}

void scope__alarms_forget(void)
{
    free(scope__alarms.heap);
    memset(&scope__alarms, 0, sizeof scope__alarms);
}

void scope_interrupt_raise(struct scope_interrupt *interrupt)
{
    if (!interrupt)
        return;
    __atomic_store_n(&interrupt->raised_, 1, __ATOMIC_SEQ_CST);
    atomic_store(&interrupted, true);
    scope__watcher_wake();
}

int64_t scope_deadline(void)
{
    int64_t earliest = SCOPE_FOREVER;
    for (const struct scope *s = scope_around_caller(); s; s = scope_above(s)) {
        int64_t deadline = load_relaxed(&s->deadline);
        earliest = MIN(earliest, deadline);
    }
    return earliest;
}
