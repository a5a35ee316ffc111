#include "analysis/findings/draft.h"

#include "analysis/findings/explain.h"
#include "analysis/findings/frames.h"
#include "analysis/findings/judge.h"
#include "analysis/findings/once.h"
#include "analysis/findings/tail_callers.h"
#include "analysis/frames/layers.h"
#include "base/lists.h"
#include "target/futex.h"
#include "target/symbols/symbols.h"

#include <string.h>

/* A thread that belongs in the report. */
struct judged {
    const struct thread_entry *thread;
    struct finding *finding; /* the report's */
    struct trace created, tail_calls;
    struct origin origin;
};

struct draft {
    struct evidence evidence;
    struct process_report *report;
    GArray *judged;
    GHashTable *waiters; /* the struct thread_entry that wait for each lock, by its address */
    struct function_scopes *function_scopes; /* or NULL */
};

static struct process_report *begin_report(const struct thread_table *threads,
                                           const struct question *question)
{
    const struct snapshot *snapshot = threads->snapshot;
    struct process_report *report = process_report_new(snapshot->pid, snapshot->command);
    report->occasion = question->occasion;
    report->lists_all_threads = question_covers_all_threads(question);
    report->exec_id = snapshot->exec_id;
    if (question->region && !threads->ledger.current)
        process_report_mark_unchecked(report,
                                      threads->ledger.problem ?: "the shim has missed a fork");
    return report;
}

static GHashTable *find_waiters(const struct evidence *evidence)
{
    GHashTable *waiters = lists_new();
    FOR_EACH (const struct thread_entry, thread, evidence->threads->entries) {
        const struct lock *lock = &waits_of(evidence->waits, thread)->lock;
        if (lock->kind != LOCK_NONE && lock->kind != LOCK_JOIN && lock->address)
            lists_add(waiters, (void *)lock->address, thread);
    }
    return waiters;
}

static const char *const missed_calls[] = {
    [DOUBT_WHETHER_INLINED] = "a thread may have been started by an inlined call, which only debug "
                              "information shows; build with -g",
    [DOUBT_WHETHER_JUMPED] = "a thread may have been started by the function's last call, which "
                             "leaves no frame; build with -fno-optimize-sibling-calls",
    [DOUBT_WHETHER_RETURNED] = "a call that started a thread has too large a stack, or no unwind "
                               "tables, to tell whether it has returned",
    [DOUBT_WHETHER_SUSPENDED] = "an async function or a generator started a thread, and nothing "
                                "shows whether it has ended; name a plain function",
};

struct draft *draft_new(struct evidence evidence, const struct question *question)
{
    const struct thread_table *threads = evidence.threads;
    struct draft *draft = g_new(struct draft, 1);
    *draft = (struct draft){evidence, begin_report(threads, question),
                            .judged = g_array_new(FALSE, FALSE, sizeof(struct judged)),
                            .waiters = find_waiters(&evidence)};
    if (question->functions && question->functions->len &&
        (question_covers_all_threads(question) || question->ending == ENDING_INTERPRETER))
        draft->function_scopes =
            function_scopes_new(threads, evidence.runtimes, question->functions);

    struct tail_callers *search = question->for_limits ? tail_callers_new(threads) : NULL;
    FOR_EACH (const struct thread_entry, thread, threads->entries) {
        struct judged judged = {thread, .finding = finding_new()};
        if (!judge_thread(&evidence, question, draft->report->command[0], thread, judged.finding)) {
            finding_free(judged.finding);
            continue;
        }
        /* Which call happened to start a worker has nothing to do with its present work. */
        if (thread->record && !evidence_is_pooled(&evidence, thread))
            judged.created = thread_table_creation_trace(threads, thread->record);
        judged.origin = once_origin(&evidence, thread, judged.finding->verdict, &judged.created);
        if (search && judged.finding->verdict != VERDICT_LIVE &&
            !runtimes_creation_of(evidence.runtimes, thread->record))
            judged.tail_calls = tail_callers_find(search, &judged.created);
        g_ptr_array_add(draft->report->findings, judged.finding);
        g_array_append_val(draft->judged, judged);
    }
    tail_callers_free(search);
    return draft;
}

static size_t stack_bytes(const struct thread_entry *thread)
{
    if (thread->record)
        return thread->record->thread.stack_bytes;
    return thread->tcb ? thread->tcb->stack.end - thread->tcb->stack.start : 0;
}

static const char *find_test(const struct evidence *evidence, const struct thread_entry *thread)
{
    const struct interpreted_stack *now = runtimes_stack_of(evidence->runtimes, thread);
    const struct interpreted_stack *then = runtimes_creation_of(evidence->runtimes, thread->record);
    return now && now->test ? now->test : then ? then->test : NULL;
}

static void describe_thread(const struct evidence *evidence, const struct dossier *dossier,
                            const struct trace *created, struct finding *finding)
{
    const struct thread_entry *thread = dossier->thread;
    finding->tid = thread->kernel.tid;
    finding->number = thread_entry_number(thread);
    finding->creator = thread->record ? thread->record->thread.creator : 0;
    finding->name = dossier->runtime.name ?: thread->kernel.name;
    finding->stack = frames_of_thread(evidence, thread);
    finding->created = frames_of_creation(evidence, thread->record, created);
    finding->test = find_test(evidence, thread);
    finding->stack_bytes =
        thread->finished && !thread_entry_was_cut_short(thread) ? stack_bytes(thread) : 0;

    finding->in_task = dossier->runtime.in_task;
    finding->task = dossier->runtime.task;
    finding->scopes = dossier->runtime.scopes;
    if (finding->in_task && evidence_is_pooled(evidence, thread)) {
        finding->name = finding->task.name;
        finding->creator = 0;
    }
}

static void describe_for_rules(const struct evidence *evidence, const struct judged *judged)
{
    const struct thread_entry *thread = judged->thread;
    judged->finding->origin =
        once_origin_frames(evidence, thread, &judged->created, judged->origin);
    if (judged->tail_calls.count)
        judged->finding->tail_callers = stack_ref(symbols_stack(
            evidence->threads->modules, judged->tail_calls.calls, judged->tail_calls.count, false));
}

static void describe_wait(const struct evidence *evidence, const struct dossier *dossier,
                          struct finding *finding)
{
    const struct thread *kernel = &dossier->thread->kernel;
    const struct conclusion *conclusion = dossier->conclusion;
    finding->wait = dossier->wait->name;
    finding->blocked = !dossier->thread->finished && strcmp(finding->wait, "running") != 0;
    if (finding->blocked)
        finding->wait_on = dossier->runtime.wait_on ?: kernel->descriptor ?: explain_object(dossier);
    if (finding->blocked) {
        finding->position.futex = in_futex_wait(kernel) ? futex_address(kernel) : 0;
        finding->position.stack_pointer = kernel->registers.value[CPU_SP];
    }
    finding->reason = conclusion->reason;
    finding->depth = conclusion->depth;
    finding->waits_for = conclusion->waits_for ? conclusion->waits_for->kernel.tid : 0;
    if (conclusion->lost_owner)
        finding->owner_created =
            frames_of_creation(evidence, conclusion->lost_owner, &conclusion->lost_owner_created);
    if (conclusion->reason != REASON_NONE)
        finding->why = explain_leak(dossier);
    else
        finding->unproven = explain_waker(dossier);
}

static void describe_lock(const struct draft *draft, const struct dossier *dossier,
                          struct finding *finding)
{
    const struct lock *lock = &dossier->wait->lock;
    const GPtrArray *waiters = lists_get(draft->waiters, (void *)lock->address);
    finding->awaits = explain_dependency(dossier);
    finding->likely_holder = lock->likely_owner ? lock->likely_owner->kernel.tid : 0;
    /* Otherwise the holder's name tells which lock it is. */
    if (waiters->len > 1 && !lock->owner)
        finding->sharers = explain_threads(dossier->threads->texts, waiters);
}

/* Until now its text has been the analysis's, the modules' or the report's. */
static void copy_text(struct finding *finding)
{
    const char **texts[] = {&finding->name,    &finding->wait,     &finding->wait_on,
                            &finding->why,     &finding->unproven, &finding->awaits,
                            &finding->sharers, &finding->test};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = finding_keep(finding, *texts[i]);
    finding->scope = finding_keep_site(finding, finding->scope);
    finding->task = finding_keep_site(finding, finding->task);
    for (guint i = 0; finding->scopes && i < finding->scopes->len; i++) {
        struct site *site = &g_array_index(finding->scopes, struct site, i);
        *site = finding_keep_site(finding, *site);
    }
}

static void finish_finding(const struct draft *draft, const struct judged *judged)
{
    const struct evidence *evidence = &draft->evidence;
    const struct thread_entry *thread = judged->thread;
    const struct conclusion *conclusion = conclusions_of(evidence->conclusions, thread);
    const struct dossier dossier = {
        evidence->threads, thread, waits_of(evidence->waits, thread), conclusion,
        runtimes_describe(evidence->runtimes, thread, conclusion->waits_for)};
    if (draft->function_scopes)
        judge_by_functions(evidence, draft->function_scopes, thread, judged->finding);
    describe_thread(evidence, &dossier, &judged->created, judged->finding);
    describe_for_rules(evidence, judged);
    describe_wait(evidence, &dossier, judged->finding);
    describe_lock(draft, &dossier, judged->finding);
    copy_text(judged->finding);
}

struct process_report *draft_finish(struct draft *draft)
{
    struct process_report *report = draft->report;
    FOR_EACH_ELEMENT (const struct judged, judged, draft->judged) {
        finish_finding(draft, judged);
        g_free(judged->created.calls);
        g_free(judged->tail_calls.calls);
        if (stack_is_in_jvm(judged->finding->stack))
            process_report_note(report, "while the JVM runs, " JVM_ADVICE, report->pid);
    }
    report->limited = draft->evidence.conclusions->limits->len;
    FOR_EACH (const char, cause, draft->evidence.conclusions->limits)
        process_report_note(report, "proofs were limited: %s", cause);
    const char *note = runtimes_note(draft->evidence.runtimes);
    if (note)
        process_report_note(report, "%s", note);
    const char *problem = draft->evidence.threads->ledger.problem;
    if (problem)
        process_report_note(report, "creation stacks are missing: %s", problem);
    enum function_scopes_doubt doubt = function_scopes_doubt(draft->function_scopes);
    report->missed_call = missed_calls[doubt];
    if (doubt == DOUBT_WHETHER_CALLED || doubt == DOUBT_WHETHER_RETURNED)
        process_report_note(report, "--scope cannot see the outer calls of a creation stack");

    function_scopes_free(draft->function_scopes);
    g_array_unref(draft->judged);
    g_hash_table_unref(draft->waiters);
    g_free(draft);
    return report;
}
