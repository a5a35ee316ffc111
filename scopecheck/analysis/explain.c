#include "analysis/explain.h"

#include "target/futex.h"
#include "target/symbols.h"

#include <inttypes.h>
#include <string.h>

uint64_t subject_number(const struct subject *subject)
{
    return subject->record ? subject->record->thread.number : subject->first;
}

static const char *thread_name(const struct subject *subject)
{
    uint64_t number = subject_number(subject);
    return number ? sentence("thread %" PRIu64, number) : sentence("tid %d", subject->thread.tid);
}

const char *explain_object(const struct process *process, const struct subject *subject)
{
    if (!in_futex_wait(&subject->thread) || subject->wait.kind == WAIT_JOIN)
        return NULL;
    const char *name = symbols_variable(process->modules, subject->wait.object);
    const char *plus = name ? strrchr(name, '+') : NULL;
    /* A condition or barrier has its futex word somewhere inside, which is of no interest. */
    if (plus && subject->wait.kind == WAIT_PLAIN)
        return sentence("%.*s", (int)(plus - name), name);
    return name;
}

static const char *lock_name(const struct process *process, const struct subject *subject)
{
    const char *kind = subject->wait.kind == WAIT_MUTEX    ? "mutex"
                       : subject->wait.kind == WAIT_RWLOCK ? "write lock"
                                                           : "once";
    const char *name = explain_object(process, subject);
    return name ? sentence("%s %s", kind, name)
                : sentence("the %s at 0x%" PRIx64, kind, subject->wait.object);
}

/* "joins thread 3", or "waits for mutex a, held by thread 3". */
static const char *dependency(const struct process *process, const struct subject *subject)
{
    const struct subject *owner = subject->wait.owner;
    if (subject->wait.kind == WAIT_JOIN)
        return sentence("joins %s", thread_name(owner));
    return sentence("waits for %s, held by %s", lock_name(process, subject),
                    owner == subject ? "itself" : thread_name(owner));
}

static const char *explain_unreachable(const struct process *process, const struct subject *subject)
{
    const struct subject *thread = subject->place.thread;
    const char *object = explain_object(process, subject);
    switch (subject->place.kind) {
    case PLACE_HEAP:
        return sentence("nothing that can still run refers to the %zu-byte heap block of this wait",
                        subject->place.size);
    case PLACE_STACK:
    case PLACE_TLS:
        return sentence("the wait is in %s %s, which nothing that can still run refers to",
                        thread == subject ? "the thread's own"
                                          : sentence("%s's", thread_name(thread)),
                        subject->place.kind == PLACE_TLS ? "thread-local storage" : "stack");
    default:
        return sentence("no thread that could signal %s can run", object ? object : "this wait");
    }
}

static const char *explain_lost_owner(const struct process *process, const struct subject *subject)
{
    const struct record *record = subject->lost_owner;
    const char *owner = record ? sentence("thread %" PRIu64, record->thread.number)
                               : sentence("tid %d", subject->wait.lost_owner);
    const char *lock = lock_name(process, subject);
    if (subject->reason == REASON_FORK)
        return sentence("%s was held at fork by the parent's %s, which does not exist in the child",
                        lock, owner);
    return sentence("%s is held by %s, which has exited", lock, owner);
}

const char *explain_leak(const struct process *process, const struct subject *subject)
{
    const struct subject *thread = subject->place.thread;
    switch (subject->reason) {
    case REASON_CYCLE:
        return sentence("deadlock: %s %s", thread_name(subject), dependency(process, subject));
    case REASON_BEHIND:
        return sentence("%s, which is leaked", dependency(process, subject));
    case REASON_DEAD_OWNER:
    case REASON_FORK:
        return explain_lost_owner(process, subject);
    case REASON_FREED:
        return g_intern_static_string("the wait is in memory that has been freed");
    case REASON_DEAD_FRAME:
        return sentence("the wait is in a stack frame of %s that has returned",
                        thread ? thread_name(thread) : "an ended thread");
    default:
        return explain_unreachable(process, subject);
    }
}

static const char *root_name(const struct process *process, const struct waker *waker)
{
    if (waker->kind == WAKER_THREAD)
        return thread_name(waker->thread);
    if (waker->kind == WAKER_KERNEL)
        return waker->text;
    const char *variable = symbols_variable(process->modules, waker->address);
    const struct module *module = modules_at(process->modules, waker->address);
    if (variable)
        return sentence("the global %s", variable);
    if (module)
        return sentence("a global at %s+0x%" PRIx64, module->soname, waker->address - module->bias);
    return sentence("mapped memory at 0x%" PRIx64, waker->address);
}

const char *explain_waker(const struct process *process, const struct subject *subject)
{
    const struct waker *waker = &subject->waker;
    if (waker->kind == WAKER_NONE)
        return in_futex_wait(&subject->thread) && !in_untimed_futex_wait(&subject->thread)
                   ? g_intern_static_string("its wait has a timeout")
                   : NULL;
    if (waker->kind == WAKER_SAID)
        return g_intern_string(waker->text);
    return sentence(waker->by_handle
                        ? "it could be cancelled or signalled: %s leads to its pthread_t"
                        : "%s leads to what it waits on",
                    root_name(process, waker));
}
