#include "monitor/check.h"

#include "base/each.h"
#include "base/error.h"
#include "monitor/progress.h"
#include "target/core/core.h"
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
};

static struct progress *start_progress(const struct session *session, pid_t pid, const char *step)
{
    return session->settings->style.verbosity < 0 ? NULL
                                                  : progress_start(session->text_fd, pid, step);
}

static struct process_report *finish_analysis(struct visitor *visitor)
{
    progress_step(visitor->progress, "naming frames");
    struct process_report *found = analysis_finish(g_steal_pointer(&visitor->analysis));
    check_match_functions(visitor->session, visitor->member->modules);
    suppressions_apply(visitor->session->rules, found);
    g_clear_pointer(&visitor->progress, progress_end);
    return found;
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
    if (visitor->partly_held && visitor->last_try && !snapshot->unsteady)
        snapshot->unsteady = "threads that could not be stopped kept changing its locks";
    visitor->check->question.functions = visitor->session->settings->scopes;
    visitor->analysis = analysis_new(snapshot, &visitor->check->question);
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
    visitor->progress = start_progress(visitor->session, member->pid, "stopping it");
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
bool check_member(struct session *session, struct member *member, struct check *check,
                  struct process_report **found, GError **error)
{
    enum { TRIES = 4 };
    g_autoptr(GHashTable) proofs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (member->report)
        add_proofs(proofs, member->report);
    for (int try = 1;; try++) {
        struct visitor visitor = {session, member, check, .last_try = try == TRIES};
        if (!check_once(&visitor, found, error))
            return false;
        if (!*found || !visitor.partly_held || !add_proofs(proofs, *found))
            break;
        process_report_free(*found);
    }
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
    struct snapshot *snapshot = core_open(path, error);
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
