#include "core/alarm.h"

#include "core/core.h"

#include <errno.h>
#include <stdlib.h>

struct alarms scope__alarms;

static atomic_bool interrupted;

static void place(struct scope *s, size_t index)
{
    scope__alarms.heap[index] = s;
    s->alarm.heap_index = index;
}

/* Puts `s` in the hole at `index`, or wherever above or below that it belongs. */
static void sift(struct scope *s, size_t index)
{
    struct scope **heap = scope__alarms.heap;
    for (; index > 1 && heap[index / 2]->deadline > s->deadline; index /= 2)
        place(heap[index / 2], index);
    for (size_t child; (child = 2 * index) <= scope__alarms.count; index = child) {
        child += child < scope__alarms.count && heap[child + 1]->deadline < heap[child]->deadline;
        if (heap[child]->deadline >= s->deadline)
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

int scope__alarm_set(struct scope *s, bool timed, struct scope_interrupt *interrupt)
{
    s->alarm = (struct alarm){.interrupt = interrupt};
    if (timed && s->deadline <= scope_now()) {
        scope__cancel_now(&s->node, scope__cause_deadline);
        return 0;
    }
    scope__pool_lock();
    int code = scope__watcher_start();
    if (!code && timed)
        code = heap_insert(s);
    if (!code && interrupt)
        list_append(&scope__alarms.interruptible, &s->alarm.link);
    bool sooner = !code && timed && scope__watcher_expect(s->deadline);
    scope__pool_unlock();
    if (code)
        return scope_fail(code, "scope: cannot watch for its deadline or interrupt: %s",
                          strerror(code));
    s->alarmed = true;
    if (sooner)
        scope__watcher_wake();
    if (interrupt && is_raised(interrupt))
        scope__cancel_now(&s->node, scope__cause_interrupt);
    return 0;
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

static void fire(struct scope *s, const struct scope_error *cause, struct list *fired)
{
    scope__result_stop_starting(s);
    scope__cancel_mark(&s->node, cause, fired);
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
    if (atomic_exchange(&interrupted, false)) {
        for (struct link *link = scope__alarms.interruptible.first; link; link = link->next) {
            struct scope *s = CONTAINER(link, struct scope, alarm.link);
            if (is_raised(s->alarm.interrupt))
                fire(s, scope__cause_interrupt, &fired);
        }
    }
    scope__pool_unlock();
    scope__cancel_notify(&fired);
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
    const struct task *task = current_task();
    return task && task->node ? task->scope->deadline : SCOPE_FOREVER;
}
