#include "analysis/findings/explain.h"

#include "target/futex.h"
#include "target/symbols/symbols.h"

#include <inttypes.h>
#include <string.h>

enum { TASKS_SHOWN = 8 };

uint64_t subject_number(const struct subject *subject)
{
    return subject->record ? subject->record->thread.number : subject->first;
}

static const char *thread_name(const struct process *process, const struct subject *subject)
{
    uint64_t number = subject_number(subject);
    return number ? texts_printf(process->texts, "thread %" PRIu64, number)
                  : texts_printf(process->texts, "tid %d", subject->thread.tid);
}

static const char *task_name(const struct process *process, const struct task *task)
{
    const struct site *site = &task->site;
    const char *name = site->name ?: "unnamed";
    return site->file
               ? texts_printf(process->texts, "%s (%s:%d)", name, basename(site->file), site->line)
               : name;
}

/* "task fetch (a.c:3)", or "tasks fetch (a.c:3) x2, parse (a.c:4)". */
static const char *task_names(const struct process *process, const GPtrArray *tasks)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const struct task, task, tasks) {
        char *name = (char *)task_name(process, task);
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, name));
        g_hash_table_insert(counts, name, GSIZE_TO_POINTER(count + 1));
    }
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(counts), (GCompareFunc)strcmp);
    g_autoptr(GString) text = g_string_new(tasks->len == 1 ? "task" : "tasks");
    size_t left = tasks->len, shown = 0;
    for (const GList *name = names; name && shown < TASKS_SHOWN; name = name->next) {
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, name->data));
        g_string_append_printf(text, "%s %s", shown++ ? "," : "", (const char *)name->data);
        if (count > 1)
            g_string_append_printf(text, " x%zu", count);
        left -= count;
    }
    if (left)
        g_string_append_printf(text, " and %zu more", left);
    return texts_add(process->texts, text->str);
}

const char *explain_object(const struct process *process, const struct subject *subject)
{
    if (subject->wait.tasks)
        return task_names(process, subject->wait.tasks);
    if (!in_futex_wait(&subject->thread) || subject->wait.kind == WAIT_JOIN)
        return NULL;
    g_autofree char *name = symbols_variable(process->modules, subject->wait.object);
    const char *plus = name ? strrchr(name, '+') : NULL;
    /* A condition or barrier has its futex word somewhere inside, which is of no interest. */
    if (plus && subject->wait.kind == WAIT_PLAIN)
        return texts_printf(process->texts, "%.*s", (int)(plus - name), name);
    return texts_add(process->texts, name);
}

static const char *lock_name(const struct process *process, const struct subject *subject)
{
    const char *kind = subject->wait.kind == WAIT_MUTEX    ? "mutex"
                       : subject->wait.kind == WAIT_RWLOCK ? "write lock"
                                                           : "once";
    const char *name = explain_object(process, subject);
    if (g_strcmp0(name, kind) == 0)
        return texts_printf(process->texts, "the global %s", name);
    return name ? texts_printf(process->texts, "%s %s", kind, name)
                : texts_printf(process->texts, "the %s at 0x%" PRIx64, kind, subject->wait.object);
}

/* "joins thread 3", or "waits for mutex a, held by thread 3". */
static const char *dependency(const struct process *process, const struct subject *subject)
{
    const struct subject *owner = subject->wait.owner;
    for (guint i = 0; subject->wait.tasks && i < subject->wait.tasks->len; i++) {
        const struct task *task = subject->wait.tasks->pdata[i];
        if (task->thread == owner)
            return texts_printf(process->texts, "joins task %s on %s", task_name(process, task),
                                thread_name(process, owner));
    }
    if (subject->wait.kind == WAIT_JOIN)
        return texts_printf(process->texts, "joins %s", thread_name(process, owner));
    return texts_printf(process->texts, "waits for %s, held by %s", lock_name(process, subject),
                        owner == subject ? "itself" : thread_name(process, owner));
}

static const char *explain_unreachable(const struct process *process, const struct subject *subject)
{
    const struct subject *thread = subject->place.thread;
    const char *object = explain_object(process, subject);
    if (subject->wait.kind == WAIT_PARKED)
        return subject->libscope.waiting == LEDGER_WAIT_CANCELLABLE
                   ? "nothing that can still run can complete this wait or cancel its scope"
                   : "nothing that can still run can complete this wait";
    switch (subject->place.kind) {
    case PLACE_HEAP:
        return texts_printf(
            process->texts,
            "nothing that can still run refers to the %zu-byte heap block of this wait",
            subject->place.size);
    case PLACE_STACK:
    case PLACE_TLS:
        return texts_printf(
            process->texts, "the wait is in %s %s, which nothing that can still run refers to",
            thread == subject ? "the thread's own"
                              : texts_printf(process->texts, "%s's", thread_name(process, thread)),
            subject->place.kind == PLACE_TLS ? "thread-local storage" : "stack");
    default:
        return texts_printf(process->texts, "no thread that could signal %s can run",
                            object ? object : "this wait");
    }
}

static const char *explain_lost_owner(const struct process *process, const struct subject *subject)
{
    const struct record *record = subject->lost_owner;
    const char *owner = record
                            ? texts_printf(process->texts, "thread %" PRIu64, record->thread.number)
                            : texts_printf(process->texts, "tid %d", subject->wait.lost_owner);
    const char *lock = lock_name(process, subject);
    if (subject->reason == REASON_FORK)
        return texts_printf(
            process->texts,
            "%s was held at fork by the parent's %s, which does not exist in the child", lock,
            owner);
    return texts_printf(process->texts, "%s is held by %s, which has exited", lock, owner);
}

const char *explain_leak(const struct process *process, const struct subject *subject)
{
    const struct subject *thread = subject->place.thread;
    switch (subject->reason) {
    case REASON_CYCLE:
        return texts_printf(process->texts, "deadlock: %s %s", thread_name(process, subject),
                            dependency(process, subject));
    case REASON_BEHIND:
        return texts_printf(process->texts, "%s, which is leaked", dependency(process, subject));
    case REASON_DEAD_OWNER:
    case REASON_FORK:
        return explain_lost_owner(process, subject);
    case REASON_FREED:
        return "the wait is in memory that has been freed";
    case REASON_DEAD_FRAME:
        return texts_printf(process->texts, "the wait is in a stack frame of %s that has returned",
                            thread ? thread_name(process, thread) : "an ended thread");
    default:
        return explain_unreachable(process, subject);
    }
}

static const char *root_name(const struct process *process, const struct waker *waker)
{
    if (waker->kind == WAKER_THREAD)
        return thread_name(process, waker->thread);
    if (waker->kind == WAKER_KERNEL)
        return waker->text;
    g_autofree char *variable = symbols_variable(process->modules, waker->address);
    const struct module *module = modules_at(process->modules, waker->address);
    if (variable)
        return texts_printf(process->texts, "the global %s", variable);
    if (module)
        return texts_printf(process->texts, "a global at %s+0x%" PRIx64, module->soname,
                            waker->address - module->bias);
    return texts_printf(process->texts, "mapped memory at 0x%" PRIx64, waker->address);
}

const char *explain_waker(const struct process *process, const struct subject *subject)
{
    const struct waker *waker = &subject->waker;
    if (waker->kind == WAKER_NONE)
        return in_futex_wait(&subject->thread) && !in_untimed_futex_wait(&subject->thread)
                   ? "its wait has a timeout"
                   : NULL;
    if (waker->kind == WAKER_SAID)
        return waker->text;
    return texts_printf(process->texts,
                        waker->by_handle
                            ? "it could be cancelled or signalled: %s leads to its pthread_t"
                            : "%s leads to what it waits on",
                        root_name(process, waker));
}
