#include "analysis/findings/judge.h"

#include "analysis/findings/regions.h"

static const struct module *ended_library_at(const struct modules *modules,
                                             const struct question *question, uint64_t address)
{
    const struct module *module = modules_at(modules, address);
    return module && (module->unloaded || range_contains(module->range, question->library)) ? module
                                                                                            : NULL;
}

/* The ended library whose code the thread is in, or will return to. */
static const struct module *outlived_library(const struct modules *modules,
                                             const struct question *question,
                                             const struct thread_entry *thread)
{
    if (thread->finished || thread->caller ||
        (thread->record && thread->record->thread.state == LEDGER_FINISHED))
        return NULL;
    const struct module *library = NULL;
    for (size_t i = 0; !library && i < thread->trace.count; i++)
        library = ended_library_at(modules, question, thread->trace.calls[i].pc);
    bool may_be_in_routine =
        !thread->trace.complete || thread->system_frames == thread->trace.count;
    return library || !may_be_in_routine ? library
                                         : ended_library_at(modules, question, thread->routine);
}

/* The first thread's scope is the process itself, and a thread that is in exit is ending it. */
static bool ends_with_process(const struct thread_entry *thread)
{
    return thread->first || thread->caller ||
           (thread->record && thread->record->thread.flags & LEDGER_EXITING);
}

/* It is past its start routine, and nobody has to join it. */
static bool is_leaving(const struct thread_entry *thread)
{
    const struct ledger_thread *recorded = thread->record ? &thread->record->thread : NULL;
    return recorded && recorded->state == LEDGER_FINISHED && recorded->flags & LEDGER_DETACHED;
}

static bool awaits_join(const struct thread_entry *thread)
{
    return thread->finished && !thread_entry_was_cut_short(thread);
}

/* A glance reads the ledger last, and a thread that the shim starts is in it until it has gone. */
static bool went_during_glance(const struct thread_table *threads,
                               const struct thread_entry *thread)
{
    return threads->snapshot->moving && threads->ledger.current && !thread->record &&
           range_contains(threads->ledger.shim->range, thread->routine);
}

/* A glance lists the kernel's threads first, so one that starts later seems to have finished. */
static bool came_during_glance(const struct thread_table *threads,
                               const struct thread_entry *thread)
{
    return threads->snapshot->moving && thread->finished && !thread_entry_was_cut_short(thread) &&
           thread->record && thread->record->thread.state != LEDGER_FINISHED;
}

bool judge_thread(const struct evidence *evidence, const struct question *question,
                  const char *program, const struct thread_entry *thread, struct finding *finding)
{
    enum reason reason = conclusions_of(evidence->conclusions, thread)->reason;
    enum ending ending = question->ending;
    if (ending == ENDING_INTERPRETER || ending == ENDING_TESTS) {
        const struct interpreted_stack *stack = runtimes_stack_of(evidence->runtimes, thread);
        if (!stack || ends_with_process(thread) ||
            (ending == ENDING_TESTS && !stack->outlives_tests))
            return false;
        ending = ENDING_PROCESS;
    }
    struct ended_region region = regions_find_ended(evidence->threads, thread, question->region);
    bool deliberate = thread->deliberate && !reason_is_deadlock(reason);
    if ((ending == ENDING_REGION || ending == ENDING_SCOPE) && (!region.asked || deliberate))
        return false;
    /* A worker is leaked only for the dedicated thread that it joins, which speaks for itself. */
    if (runtimes_role(evidence->runtimes, thread) == ROLE_ANONYMOUS &&
        (reason == REASON_NONE || waits_of(evidence->waits, thread)->lock.kind == LOCK_JOIN))
        return false;

    const struct module *library =
        ending == ENDING_LIBRARIES ? outlived_library(evidence->threads->modules, question, thread)
                                   : NULL;
    finding->settled = ending == ENDING_PROCESS;
    finding->deliberate = thread->deliberate;
    finding->scope_kind = library ? SCOPE_KIND_LIBRARY : SCOPE_KIND_PROCESS;
    finding->scope.name = library ? library->path : program;
    bool region_ended = region.found && ending != ENDING_LIBRARIES && !is_leaving(thread);
    if (region_ended) {
        finding->scope_kind = region.kind;
        finding->scope = region.site;
    }

    if (reason != REASON_NONE)
        finding->verdict = VERDICT_LEAKED;
    else if ((region_ended || ending == ENDING_PROCESS) && awaits_join(thread))
        finding->verdict = VERDICT_UNJOINED;
    else if (library || region_ended || (ending == ENDING_PROCESS && !ends_with_process(thread)))
        finding->verdict = VERDICT_OUTLIVED;
    else /* one that has finished may yet be joined */
        return question_covers_all_threads(question) &&
               !went_during_glance(evidence->threads, thread) &&
               !came_during_glance(evidence->threads, thread);
    /* Whatever the program meant, a thread whose code is unloaded will crash. */
    finding->suppressed = deliberate && !library;
    return true;
}

/* As by a pthread_create from dlsym, or under RTLD_DEEPBIND. A routine of the C library's, the
 * shim's or a sanitizer's is a helper of theirs, or wraps a thread that went during a glance. */
static bool started_past_shim(const struct thread_table *threads, const struct thread_entry *thread)
{
    if (!threads->ledger.current || thread->record || thread->first)
        return false;
    const struct module *module = modules_at(threads->modules, thread->routine);
    return thread->routine && !(module && module_lookup(module, "pthread_create"));
}

void judge_by_functions(const struct evidence *evidence, struct function_scopes *scopes,
                        const struct thread_entry *thread, struct finding *finding)
{
    if (finding->scope_kind != SCOPE_KIND_PROCESS || evidence_is_pooled(evidence, thread) ||
        is_leaving(thread))
        return;
    finding->untraced = !thread->deliberate && started_past_shim(evidence->threads, thread);
    const char *function = function_scopes_outlived(scopes, thread);
    if (!function)
        return;
    finding->scope_kind = SCOPE_KIND_FUNCTION;
    finding->scope.name = function;
    if (finding->verdict == VERDICT_LIVE && !thread->deliberate)
        finding->verdict = awaits_join(thread) ? VERDICT_UNJOINED : VERDICT_OUTLIVED;
}
