#include "analysis/runtimes/libscope/task_waits.h"

#include <string.h>

uint64_t task_waits_callback(const struct task *task)
{
    return task->has_deadline || task->interruptible ? task->on_cancel : 0;
}

static bool pool_may_call_back(const struct process *process)
{
    FOR_EACH (const struct subject, subject, process->subjects)
        for (const struct task *task = subject->libscope.task; task; task = task->outer)
            if (task_waits_callback(task))
                return true;
    return false;
}

void task_waits_classify(struct process *process)
{
    FOR_EACH (struct subject, subject, process->subjects) {
        const struct task_thread *thread = &subject->libscope;
        if (!thread->parked)
            continue;
        bool joins = thread->waiting == LEDGER_WAIT_JOIN && thread->task &&
                     thread->task->kind == LEDGER_TASK_BODY;
        subject->wait.kind = joins ? WAIT_SCOPE : WAIT_PARKED;
        if (joins)
            subject->wait.tasks =
                g_hash_table_lookup(process->tasks.by_scope, (void *)thread->task->scope);
    }
}

/* The function of libscope's that the program called, by the name that it wrote; or NULL. */
static const char *entry_point(const struct process *process, const struct subject *subject)
{
    const struct module *library = process->tasks.library;
    const char *name = NULL;
    for (size_t i = subject->runtime_frames;
         library && i < subject->trace.count &&
         range_contains(library->range, subject->trace.calls[i].pc);
         i++)
        name = module_export_at(library, subject->trace.calls[i].pc) ?: name;
    return name ? texts_printf(process->texts, "%.*s",
                               (int)strlen(name) - g_str_has_suffix(name, "_"), name)
                : NULL;
}

static void name_wait(const struct process *process, struct subject *subject)
{
    const struct task_thread *thread = &subject->libscope;
    if (thread->task && thread->waiting == LEDGER_WAIT_JOIN && subject->wait.kind != WAIT_PLAIN)
        subject->wait_name = "scope join";
    else if (thread->parked)
        subject->wait_name = entry_point(process, subject) ?: "scope wait";
}

/* What ends a parked thread's wait whatever is reachable, or NULL. */
static const char *sure_waker(const struct process *process, const struct subject *subject)
{
    const struct task_thread *thread = &subject->libscope;
    if (!process->tasks.at_rest)
        return "libscope has work under way";
    if (thread->waiting == LEDGER_WAIT_IDLE)
        return "it is one of libscope's idle threads";
    if (subject->wait.kind == WAIT_SCOPE)
        return subject->wait.tasks ? NULL : "its scope's last task is ending";
    if (thread->waiting == LEDGER_WAIT_CANCELLABLE && thread->task && thread->task->has_deadline)
        return "its scope has a deadline";
    return NULL;
}

void task_waits_refine(struct process *process)
{
    bool quiet = process->tasks.at_rest && !pool_may_call_back(process);
    FOR_EACH (struct subject, subject, process->subjects) {
        const struct task_thread *thread = &subject->libscope;
        name_wait(process, subject);
        if (!thread->parked)
            continue;
        subject->inert = quiet && thread->waiting == LEDGER_WAIT_IDLE && !thread->task;
        subject->wait.ends_by_interrupt = thread->waiting == LEDGER_WAIT_CANCELLABLE &&
                                          thread->task && thread->task->interruptible;
        const char *waker = subject->candidate ? sure_waker(process, subject) : NULL;
        if (waker) {
            subject->candidate = false;
            subject->waker = (struct waker){WAKER_SAID, .text = waker};
        }
    }
}

void task_waits_add_areas(const struct process *process, GArray *areas)
{
    const struct ledger_libscope *layout = &process->tasks.layout;
    for (size_t i = 0; process->tasks.at_rest && i < G_N_ELEMENTS(layout->bookkeeping); i++) {
        uint64_t start = (uintptr_t)layout->bookkeeping[i].start;
        struct range range = {start, start + layout->bookkeeping[i].size};
        const struct module *module = modules_at(process->modules, start);
        if (module && range.start < range.end && range.end <= module->range.end)
            areas_add(areas, (struct area){range, AREA_IGNORED, .unread = true});
    }
}

void task_waits_mark_opaque(const struct process *process, const GArray *areas)
{
    if (!process->tasks.at_rest)
        return;
    FOR_EACH_ELEMENT (const uint64_t, record, process->tasks.thread_records) {
        struct block block = block_at(areas, *record);
        if (block.area && block.area->kind == AREA_HEAP)
            block_mark(block, MARK_OPAQUE);
    }
}
