#include "monitor/check.h"

#include "analysis/proof/history.h"
#include "analysis/runtimes/runtimes.h"
#include "base/each.h"
#include "base/error.h"
#include "monitor/progress.h"
#include "report/common/groups.h"
#include "target/core/core.h"
#include "target/live/sightings.h"
#include "target/proc/proc_process.h"
#include "target/proc/procfs.h"
#include "target/symbols/symbols.h"

void check_match_functions(struct session *session, struct modules *modules)
{
    for (guint i = session->unmatched->len; i-- > 0;)
        if (symbols_has_function(modules, session->unmatched->pdata[i]))
            g_ptr_array_remove_index(session->unmatched, i);
}

struct visitor {
    struct session *session;
    struct member *member;
    struct check *check;
    struct analysis *analysis;
    struct progress *progress;
    bool last_try;    /* prove nothing unless every thread is held */
    bool partly_held; /* some thread may have run on during the check */
    bool too_vague;   /* a glance saw too little to answer the question */
};

static struct progress *start_progress(const struct session *session, pid_t pid, const char *step)
{
    return session->settings->style.verbosity < 0 ? NULL
                                                  : progress_start(session->text_fd, pid, step);
}

/* After the rules, since allocators and sanitizers start their idle threads past the shim. */
static const char *missed_call(const struct process_report *found)
{
    FOR_EACH (const struct finding, finding, found->findings)
        if (finding->untraced && finding->verdict == VERDICT_LIVE && !finding->suppressed)
            return "a thread was started past the shim, as through dlsym or under RTLD_DEEPBIND, "
                   "so nothing says by which call";
    return found->missed_call;
}

static struct process_report *finish_analysis(struct visitor *visitor)
{
    progress_step(visitor->progress, "naming frames");
    struct process_report *found = analysis_finish(g_steal_pointer(&visitor->analysis));
    check_match_functions(visitor->session, visitor->member->modules);
    suppressions_apply(visitor->session->rules, found);
    visitor->session->missed_call = missed_call(found) ?: visitor->session->missed_call;
    g_clear_pointer(&visitor->progress, progress_end);
    return found;
}

/* Any thread may have outlived a region, and only its creator's stack shows whether it has outlived
 * a call. */
static bool is_too_vague(const struct visitor *visitor, const struct snapshot *snapshot)
{
    if (visitor->check->question.ending != ENDING_NOTHING)
        return snapshot->may_lack_threads;
    FOR_EACH_ELEMENT (const struct thread, thread, snapshot->threads)
        if (!thread->registers.known && visitor->session->settings->scopes->len)
            return true;
    return false;
}

static void match_interpreted_functions(struct visitor *visitor, const struct snapshot *snapshot)
{
    struct session *session = visitor->session;
    if (!session->unmatched->len || !runtimes_interpret(snapshot->modules))
        return;
    check_match_functions(session, snapshot->modules); /* which is quicker */
    runtimes_strike_functions(snapshot, session->unmatched);
    session->missed_functions |=
        visitor->check->question.ending == ENDING_PROCESS && !visitor->member->threaded;
}

static void visit(struct snapshot *snapshot, void *data)
{
    struct visitor *visitor = data;
    progress_step(visitor->progress, "reading its memory");
    g_clear_pointer(&visitor->member->modules, modules_unref);
    visitor->member->modules = modules_ref(snapshot->modules);
    FOR_EACH_ELEMENT (const struct thread, thread, snapshot->threads)
        visitor->partly_held |=
            thread->registers.known != CPU_ALL_KNOWN && !thread->sleeps_on_changed_word;
    visitor->too_vague = is_too_vague(visitor, snapshot);
    if (visitor->partly_held && visitor->last_try && !snapshot->unsteady)
        snapshot->unsteady = "threads that could not be stopped kept changing its locks";
    visitor->session->missed_creations |= session_is_root(visitor->session, visitor->member) &&
                                          snapshot->threads->len > 1 &&
                                          !modules_shim(snapshot->modules);
    visitor->check->question.functions = visitor->session->settings->scopes;
    visitor->check->question.for_limits = visitor->session->settings->keeps_baseline ||
                                          suppressions_have_limits(visitor->session->rules);
    visitor->analysis = analysis_new(snapshot, &visitor->check->question);
    match_interpreted_functions(visitor, snapshot);
}

static void conclude(void *data)
{
    struct visitor *visitor = data;
    visitor->check->conclude(finish_analysis(visitor), visitor->check->data);
}

/* Stores NULL in `found` if the check concludes by itself. */
static bool check_once(struct visitor *visitor, struct process_report **found, GError **error)
{
    struct member *member = visitor->member;
    struct check *check = visitor->check;
    struct modules *earlier = member->modules ? modules_ref(member->modules) : NULL;
    check->inspection.pid = member->pid;
    check->inspection.earlier = earlier;
    check->inspection.conclude = check->conclude ? conclude : NULL;
    check->question.caller = check->inspection.caller;
    visitor->progress =
        start_progress(visitor->session, member->pid,
                       check->inspection.glance ? "looking at its threads" : "stopping it");
    bool inspected = process_inspect(&check->inspection, visit, visitor, error);
    modules_unref(earlier);

    *found = visitor->analysis ? finish_analysis(visitor) : NULL;
    progress_end(visitor->progress);
    if (!inspected)
        g_clear_pointer(found, process_report_free);
    return inspected;
}

/* `proofs` maps threads to the reasons why they are leaked. Returns whether any is new. */
static bool add_proofs(GHashTable *proofs, const struct process_report *process)
{
    bool any_new = false;
    FOR_EACH (const struct finding, finding, process->findings) {
        void *tid = GINT_TO_POINTER(finding->tid);
        if (finding->reason == REASON_NONE)
            continue;
        any_new |= g_strcmp0(g_hash_table_lookup(proofs, tid), finding->why) != 0;
        g_hash_table_insert(proofs, tid, g_strdup(finding->why));
    }
    return any_new;
}

/* A thread that runs on may start others that the check has not seen, and a lock of theirs looks
 * like a dead owner's. So what is proven meanwhile stands only if it is found twice. */
static bool check_stopped(struct session *session, struct member *member, struct check *check,
                          struct process_report **found, GError **error)
{
    enum { TRIES = 4 };
    g_autoptr(GHashTable) proofs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    member->stops++;
    if (member->report)
        add_proofs(proofs, member->report);
    for (int try = 1;;) {
        struct visitor visitor = {session, member, check, .last_try = try == TRIES};
        if (check->question.history && !check->inspection.hints.locks)
            check->inspection.hints = history_hints(check->question.history);
        if (!check_once(&visitor, found, error))
            return false;
        if (!*found)
            break;
        if (!history_stop_was_put_off(check->question.history)) {
            if (!visitor.partly_held || !add_proofs(proofs, *found))
                break;
            try++;
        }
        process_report_free(*found);
    }
    if (check->question.history)
        history_accept_stop(check->question.history);
    return true;
}

static bool has_new_fault(const struct process_report *known, const struct process_report *found)
{
    g_autoptr(GHashTable) faulty = g_hash_table_new(NULL, NULL);
    for (guint i = 0; known && i < known->findings->len; i++) {
        const struct finding *finding = known->findings->pdata[i];
        if (finding_is_fault(finding))
            g_hash_table_add(faulty, GINT_TO_POINTER(finding->tid));
    }
    FOR_EACH (const struct finding, finding, found->findings)
        if (finding_is_fault(finding) && finding->verdict != VERDICT_LEAKED &&
            !g_hash_table_contains(faulty, GINT_TO_POINTER(finding->tid)))
            return true;
    return false;
}

struct suspect_counts {
    guint asleep, restless;
};

/* One that has woken was in no trouble, unless it may have done so without leaving its wait. */
static struct suspect_counts count_suspects(const struct member *member)
{
    struct suspect_counts counts = {0};
    FOR_EACH_ELEMENT (const struct suspect, suspect, history_suspects(member->history))
        if (proc_thread_activity(member->pid, suspect->tid) == suspect->activity)
            counts.asleep++;
        else
            counts.restless += suspect->restless;
    return counts;
}

enum impression { NOT_SEEN, NOTHING_NEW, SUSPECTS, UNCLEAR };

/* A search can miss a path that the program moves meanwhile, or that starts in a register. So
 * glances are repeated while they clear suspects, and the last one is thorough. */
static enum impression glance(struct session *session, struct member *member, struct check check,
                              struct process_report **found, GError **error)
{
    enum { MOST_GLANCES = 12, PATIENCE = 3 };
    const int64_t cpu_time = proc_process_cpu_time(member->pid);
    const bool only = check.manner == CHECK_GLANCE;
    check.inspection.glance = member->sightings;
    history_begin_check(member->history, only            ? RELY_FULLY
                                         : check.repeats ? RELY_BRIEFLY
                                                         : RELY_NEVER);
    guint suspects = 0;
    bool thorough_twice = false;
    for (int glances = 1, last = 2;; glances++) {
        struct visitor visitor = {session, member, .check = &check};
        check.inspection.hints = only ? (struct hints){0} : history_hints(member->history);
        if (!check_once(&visitor, found, error))
            return NOT_SEEN;
        if (only || !*found)
            return NOTHING_NEW;
        if ((*found)->unchecked || visitor.too_vague || has_new_fault(member->report, *found))
            return UNCLEAR;

        struct suspect_counts counts = count_suspects(member);
        guint left = counts.asleep + counts.restless;
        if (left < suspects)
            last = MIN(glances + PATIENCE, MOST_GLANCES);
        else if (glances == 1 && proc_process_cpu_time(member->pid) != cpu_time)
            last++;
        else if (glances == last && !thorough_twice && history_lacks_registers(member->history)) {
            thorough_twice = true;
            last++;
        }
        /* Threads that contend for a lock often look deadlocked, but not in every glance. */
        if (counts.restless && !counts.asleep)
            last = MAX(last, MOST_GLANCES);
        if (!(suspects = left) || glances >= last)
            return suspects ? SUSPECTS : NOTHING_NEW;
        process_report_free(*found);
        check.inspection.settle = false;
        history_begin_another_glance(member->history, glances + 1 == last);
    }
}

static bool glances_first(const struct check *check)
{
    if (check->manner != CHECK_BY_OCCASION)
        return check->manner != CHECK_STOP;
    return !check->inspection.final && check->question.ending != ENDING_LIBRARIES &&
           (check->question.occasion == OCCASION_REQUEST ||
            check->question.occasion == OCCASION_SCOPE_END);
}

static uint64_t started_in_region(pid_t pid, uint64_t region)
{
    uint64_t started, address = region + LEDGER_REGION_STARTED;
    return region && procfs_peek(pid, address, &started, sizeof started) ? started : 0;
}

static bool check_gently(struct session *session, struct member *member, struct check check,
                         struct process_report **found, GError **error)
{
    member->sightings = member->sightings ?: sightings_new();
    check.question.history = member->history = member->history ?: history_new();
    uint64_t started = started_in_region(member->pid, check.question.region);
    enum impression impression = glance(session, member, check, found, error);
    /* A thread that starts its successor and ends can slip through a glance. */
    if (impression != NOT_SEEN && started != started_in_region(member->pid, check.question.region))
        impression = UNCLEAR;
    if (impression == NOT_SEEN || impression == NOTHING_NEW)
        return impression == NOTHING_NEW;
    process_report_free(*found);
    check.inspection.settle = false;
    if (impression == UNCLEAR)
        check.question.history = NULL;
    return check_stopped(session, member, &check, found, error);
}

bool check_member(struct session *session, struct member *member, struct check *check,
                  struct process_report **found, GError **error)
{
    if (!(glances_first(check) ? check_gently(session, member, *check, found, error)
                               : check_stopped(session, member, check, found, error)))
        return false;
    if (question_covers_all_threads(&check->question)) {
        member->looked_at = true;
        session->checked_threads |= member->threaded;
    }
    return true;
}

bool check_core(struct session *session, const char *path, GError **error)
{
    struct check check = {.question.occasion = OCCASION_REQUEST};
    struct visitor visitor = {session, .check = &check,
                              .progress = start_progress(session, 0, "opening it")};
    struct snapshot *snapshot = core_open(path, session->settings->sysroot, error);
    if (!snapshot) {
        progress_end(visitor.progress);
        return false;
    }
    session->root = snapshot->pid;
    visitor.member = session_member(session, session->root);
    visit(snapshot, &visitor);
    session_add(session, visitor.member, finish_analysis(&visitor));
    core_close(snapshot);
    return true;
}

struct process_report *check_or_fail(struct session *session, struct member *member,
                                     struct check *check)
{
    struct process_report *found = NULL;
    g_autoptr(GError) error = NULL;
    if (!check_member(session, member, check, &found, &error) && error->code != ERROR_GONE)
        session_fail(session, member, error);
    return found;
}
