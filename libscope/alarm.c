#include "alarm.h"

#include "cancel.h"
#include "error.h"
#include "pool.h"
#include "verdict.h"
#include "watcher.h"

#include <errno.h>
#include <stdlib.h>

struct alarms alarms;

static atomic_bool interrupted;

static void place(struct scope *s, size_t index)
{
    alarms.heap[index] = s;
    s->alarm.heap_index = index;
}

/* Puts `s` in the hole at `index`, or wherever above or below that it belongs. */
static void sift(struct scope *s, size_t index)
{
    struct scope **heap = alarms.heap;
    for (; index > 1 && heap[index / 2]->deadline > s->deadline; index /= 2)
        place(heap[index / 2], index);
    for (size_t child; (child = 2 * index) <= alarms.count; index = child) {
        child += child < alarms.count && heap[child + 1]->deadline < heap[child]->deadline;
        if (heap[child]->deadline >= s->deadline)
            break;
        place(heap[child], index);
    }
    place(s, index);
}

static int heap_insert(struct scope *s)
{
    if (alarms.count + 1 >= alarms.capacity) {
        size_t capacity = 2 * alarms.capacity + 16;
        struct scope **heap = realloc(alarms.heap, capacity * sizeof(void *));
        if (!heap)
            return ENOMEM;
        alarms.heap = heap;
        alarms.capacity = capacity;
    }
    sift(s, ++alarms.count);
    return 0;
}

static void heap_remove(struct scope *s)
{
    struct scope *last = alarms.heap[alarms.count--];
    if (last != s)
        sift(last, s->alarm.heap_index);
    s->alarm.heap_index = 0;
}

static bool is_raised(const struct scope_interrupt *interrupt)
{
    return __atomic_load_n(&interrupt->raised_, __ATOMIC_SEQ_CST);
}

int alarm_set(struct scope *s, bool timed, struct scope_interrupt *interrupt)
{
    s->alarm = (struct alarm){.interrupt = interrupt};
    if (timed && s->deadline <= scope_now()) {
        cancel(&s->node, cause_deadline);
        return 0;
    }
    pool_lock();
    int code = watcher_start();
    if (!code && timed)
        code = heap_insert(s);
    if (!code && interrupt)
        list_append(&alarms.interruptible, &s->alarm.link);
    bool sooner = !code && timed && s->deadline < pool.watcher_due;
    if (sooner)
        pool.watcher_due = s->deadline;
    pool_unlock();
    if (code)
        return scope_fail(code, "scope: cannot watch for its deadline or interrupt: %s",
                          strerror(code));
    s->alarmed = true;
    if (sooner)
        watcher_wake();
    if (interrupt && is_raised(interrupt))
        cancel(&s->node, cause_interrupt);
    return 0;
}

void alarm_clear(struct scope *s)
{
    pool_lock();
    if (s->alarm.heap_index)
        heap_remove(s);
    if (s->alarm.interrupt)
        list_remove(&alarms.interruptible, &s->alarm.link);
    /* The watcher should not sleep through its own retirement. */
    bool oversleeps =
        !alarms_pending() && !pool.workers && pool.watcher_due - scope_now() > RETIRE_AFTER;
    if (oversleeps)
        pool.watcher_due = 0;
    pool_unlock();
    if (oversleeps)
        watcher_wake();
}

static void fire(struct scope *s, const struct scope_error *cause, struct list *fired)
{
    verdict_stop_starting(s);
    cancel_mark(&s->node, cause, fired);
}

void alarms_fire(void)
{
    struct list fired = {0};
    pool_lock();
    int64_t now = scope_now();
    while (alarms.count && alarms.heap[1]->deadline <= now) {
        struct scope *s = alarms.heap[1];
        heap_remove(s);
        fire(s, cause_deadline, &fired);
    }
    if (atomic_exchange(&interrupted, false)) {
        for (struct link *link = alarms.interruptible.first; link; link = link->next) {
            struct scope *s = CONTAINER(link, struct scope, alarm.link);
            if (is_raised(s->alarm.interrupt))
                fire(s, cause_interrupt, &fired);
        }
    }
    pool_unlock();
    cancel_notify(&fired);
}

int64_t alarms_next(void)
{
    return alarms.count ? alarms.heap[1]->deadline : SCOPE_FOREVER;
}

bool alarms_pending(void)
{
    return alarms.count || alarms.interruptible.first;
}

void alarms_forget(void)
{
    free(alarms.heap);
    memset(&alarms, 0, sizeof alarms);
}

void scope_interrupt_raise(struct scope_interrupt *interrupt)
{
    if (!interrupt)
        return;
    __atomic_store_n(&interrupt->raised_, 1, __ATOMIC_SEQ_CST);
    atomic_store(&interrupted, true);
    watcher_wake();
}

int64_t scope_deadline(void)
{
    const struct task *task = current_task();
    return task && task->node ? task->scope->deadline : SCOPE_FOREVER;
}
