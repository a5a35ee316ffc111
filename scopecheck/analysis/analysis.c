#include "analysis/analysis.h"

#include "analysis/findings/calls.h"
#include "analysis/findings/explain.h"
#include "analysis/findings/frames.h"
#include "analysis/proof/proof.h"
#include "analysis/runtimes/libscope/task_waits.h"
#include "analysis/threads/regions.h"
#include "analysis/waits/futex.h"
#include "target/futex.h"

#include <string.h>

struct analysis {
    struct question question;
    struct process process;
    struct process_report *report;
    GPtrArray *reported; /* the subject of each of the report's findings */
    struct calls *calls; /* or NULL */
};

static const struct module *ended_library_at(const struct analysis *analysis, uint64_t address)
{
    const struct module *module = modules_at(analysis->process.modules, address);
    return module && (module->unloaded || range_contains(module->range, analysis->question.library))
               ? module
               : NULL;
}

/* The ended library whose code the thread is in, or will return to. */
static const struct module *outlived_library(const struct analysis *analysis,
                                             const struct subject *subject)
{
    if (subject->finished || subject->caller ||
        (subject->record && subject->record->thread.state == LEDGER_FINISHED))
        return NULL;
    const struct module *library = NULL;
    for (size_t i = 0; !library && i < subject->trace.count; i++)
        library = ended_library_at(analysis, subject->trace.calls[i].pc);
    bool may_be_in_routine =
        !subject->trace.complete || subject->runtime_frames == subject->trace.count;
    return library || !may_be_in_routine ? library : ended_library_at(analysis, subject->routine);
}

/* The first thread's scope is the process itself, and a thread that is in exit is ending it. */
static bool ends_with_process(const struct subject *subject)
{
    return subject->first || subject->caller ||
           (subject->record && subject->record->thread.flags & LEDGER_EXITING);
}

/* It is past its start routine, and nobody has to join it. */
static bool is_leaving(const struct subject *subject)
{
    const struct ledger_thread *thread = subject->record ? &subject->record->thread : NULL;
    return thread && thread->state == LEDGER_FINISHED && thread->flags & LEDGER_DETACHED;
}

/* Returns whether the thread belongs in the report. */
static bool judge(const struct analysis *analysis, const struct subject *subject,
                  struct finding *finding)
{
    const struct process *process = &analysis->process;
    enum ending ending = analysis->question.ending;
    struct ended_region region = regions_find_ended(process, subject, analysis->question.region);
    bool deliberate = subject->deliberate && !reason_is_deadlock(subject->reason);
    if ((ending == ENDING_REGION || ending == ENDING_SCOPE) && (!region.asked || deliberate))
        return false;
    /* A worker is leaked only for the dedicated thread that it joins, which speaks for itself. */
    if (tasks_is_anonymous(subject) &&
        (subject->reason == REASON_NONE || subject->wait.kind == WAIT_JOIN))
        return false;

    const struct module *library =
        ending == ENDING_LIBRARIES ? outlived_library(analysis, subject) : NULL;
    finding->settled = ending == ENDING_PROCESS;
    finding->deliberate = subject->deliberate;
    finding->scope_kind = library ? SCOPE_KIND_LIBRARY : SCOPE_KIND_PROCESS;
    finding->scope.name = library ? library->path : analysis->report->command[0];
    bool region_ended = region.found && ending != ENDING_LIBRARIES && !is_leaving(subject);
    if (region_ended) {
        finding->scope_kind = region.kind;
        finding->scope = region.site;
    }

    if (subject->reason != REASON_NONE)
        finding->verdict = VERDICT_LEAKED;
    else if ((region_ended || ending == ENDING_PROCESS) && subject->finished)
        finding->verdict = VERDICT_UNJOINED;
    else if (library || region_ended || (ending == ENDING_PROCESS && !ends_with_process(subject)))
        finding->verdict = VERDICT_OUTLIVED;
    else
        return !subject->finished && question_covers_all_threads(&analysis->question);
    /* Whatever the program meant, a thread whose code is unloaded will crash. */
    finding->suppressed = deliberate && !library;
    return true;
}

struct analysis *analysis_new(const struct snapshot *snapshot, const struct question *question)
{
    struct analysis *analysis = g_new0(struct analysis, 1);
    struct process *process = &analysis->process;
    analysis->question = *question;
    analysis->report = process_report_new(snapshot->pid, snapshot->command);
    analysis->report->occasion = question->occasion;
    analysis->report->lists_all_threads = question_covers_all_threads(question);
    analysis->report->exec_id = snapshot->exec_id;
    analysis->reported = g_ptr_array_new();

    process_read(process, snapshot, question->caller);
    FOR_EACH (struct subject, subject, process->subjects) {
        subject->interrupted = subject->caller && question->occasion == OCCASION_INTERRUPT;
        subject->deliberate = is_deliberate(process, subject);
    }
    task_waits_classify(process);
    waits_classify(process);
    task_waits_refine(process);
    if (question->ending != ENDING_LIBRARIES && question->ending != ENDING_SCOPE)
        proof_run(process);
    if (question->functions && question->functions->len && question_covers_all_threads(question))
        analysis->calls = calls_new(process, question->functions);
    if (question->region && !process->records.current)
        process_report_mark_unchecked(analysis->report,
                                      process->records.problem ?: "the shim has missed a fork");

    FOR_EACH (struct subject, subject, process->subjects) {
        struct finding *finding = finding_new();
        if (!judge(analysis, subject, finding)) {
            finding_free(finding);
            continue;
        }
        /* Which spawn happened to start a worker has nothing to do with its task. */
        if (subject->record && !subject->libscope.pooled)
            subject->created =
                record_creation_trace(subject->record, snapshot->memory, process->unwinder);
        g_ptr_array_add(analysis->report->findings, finding);
        g_ptr_array_add(analysis->reported, subject);
    }
    g_clear_pointer(&process->unwinder, unwinder_free);
    process->snapshot = NULL;
    return analysis;
}

static size_t stack_bytes(const struct subject *subject)
{
    if (subject->record)
        return subject->record->thread.stack_bytes;
    return subject->descriptor ? subject->descriptor->stack.end - subject->descriptor->stack.start
                               : 0;
}

static void describe_task(const struct subject *subject, struct finding *finding)
{
    const struct task *task = tasks_spawned_on(subject);
    finding->scopes = tasks_scopes_of(subject);
    finding->in_task = task;
    if (task)
        finding->task = task->site;
    if (task && subject->libscope.pooled) {
        finding->name = task->site.name;
        finding->creator = 0;
    }
}

/* The closest scope that has ended is the one to name. */
static void judge_by_calls(struct calls *calls, const struct subject *subject,
                           struct finding *finding)
{
    if (finding->scope_kind != SCOPE_KIND_PROCESS || subject->libscope.pooled ||
        is_leaving(subject))
        return;
    const char *function = calls_outlived(calls, subject);
    if (!function)
        return;
    finding->scope_kind = SCOPE_KIND_FUNCTION;
    finding->scope.name = function;
    if (finding->verdict == VERDICT_LIVE && !subject->deliberate)
        finding->verdict = VERDICT_OUTLIVED;
}

static void describe(const struct process *process, const struct subject *subject,
                     struct finding *finding)
{
    finding->tid = subject->thread.tid;
    finding->number = subject_number(subject);
    finding->creator = subject->record ? subject->record->thread.creator : 0;
    finding->name = subject->thread.name;
    finding->wait = subject->wait_name;
    finding->blocked = !subject->finished && strcmp(finding->wait, "running") != 0;
    if (finding->blocked)
        finding->wait_on = subject->thread.descriptor ? subject->thread.descriptor
                                                      : explain_object(process, subject);
    finding->stack = frames_of_thread(process, subject);
    finding->created = frames_of_creation(process, &subject->created);
    finding->stack_bytes = subject->finished ? stack_bytes(subject) : 0;

    if (in_futex_wait(&subject->thread)) {
        finding->position.futex = futex_address(&subject->thread);
        finding->position.stack_pointer = subject->thread.registers.value[CPU_SP];
    }
    finding->reason = subject->reason;
    finding->depth = subject->depth;
    finding->waits_for = subject->wait.owner ? subject->wait.owner->thread.tid : 0;
    if (subject->lost_owner)
        finding->owner_created = frames_of_creation(process, &subject->lost_owner_created);
    if (subject->reason != REASON_NONE)
        finding->why = explain_leak(process, subject);
    else
        finding->unproven = explain_waker(process, subject);
    describe_task(subject, finding);
}

/* Until now its text has been the analysis's, the modules' or the report's. */
static void copy_text(struct finding *finding)
{
    const char **texts[] = {&finding->name, &finding->wait, &finding->wait_on, &finding->why,
                            &finding->unproven};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = finding_keep(finding, *texts[i]);
    finding->scope = finding_keep_site(finding, finding->scope);
    finding->task = finding_keep_site(finding, finding->task);
    for (guint i = 0; finding->scopes && i < finding->scopes->len; i++) {
        struct site *site = &g_array_index(finding->scopes, struct site, i);
        *site = finding_keep_site(finding, *site);
    }
}

struct process_report *analysis_finish(struct analysis *analysis)
{
    struct process *process = &analysis->process;
    struct process_report *report = analysis->report;
    for (guint i = 0; i < report->findings->len; i++) {
        if (analysis->calls)
            judge_by_calls(analysis->calls, analysis->reported->pdata[i],
                           report->findings->pdata[i]);
        describe(process, analysis->reported->pdata[i], report->findings->pdata[i]);
        copy_text(report->findings->pdata[i]);
    }
    calls_free(analysis->calls);

    FOR_EACH (const char, note, process->notes)
        process_report_note(report, "%s", note);
    if (process->records.problem)
        process_report_note(report, "creation stacks are missing: %s", process->records.problem);
    process_clear(process);
    g_ptr_array_unref(analysis->reported);
    g_free(analysis);
    return report;
}
