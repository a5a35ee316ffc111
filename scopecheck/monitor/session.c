#include "monitor/session.h"

#include "base/each.h"
#include "base/error.h"
#include "cli/output.h"
#include "cli/rules.h"
#include "monitor/progress.h"
#include "report/escape.h"
#include "report/groups.h"
#include "target/core/core.h"
#include "target/proc/proc_process.h"
#include "target/proc/procfs.h"
#include "target/symbols/symbols.h"

#include <unistd.h>

static void free_member(void *pointer)
{
    struct member *member = pointer;
    process_report_free(member->provisional);
    g_clear_pointer(&member->modules, modules_unref);
    g_free(member->program);
    g_free(member->foreign);
    g_free(member);
}

/* Returns NULL, or a whole message. */
static const char *find_misplaced_option(const struct options *options)
{
    bool watching = options->pid && options->every > 0;
    if (options->program)
        return NULL;
    if (options->every > 0 && !options->pid)
        return "--every needs a program that scopecheck runs, or --pid";
    if (options->timeout > 0 && !watching)
        return "--timeout needs a program that scopecheck runs, or --pid with --every";
    if (options->on_hang != ON_HANG_DEFAULT)
        return "--on-hang needs a program that scopecheck runs";
    return NULL;
}

struct session *session_new(struct options *options, GError **error)
{
    struct session *session = g_new0(struct session, 1);
    session->options = options;
    session->members = g_hash_table_new_full(NULL, NULL, NULL, free_member);
    session->unmatched = g_ptr_array_new();
    g_ptr_array_extend(session->unmatched, options->scopes, NULL, NULL);
    session->report = report_new();
    session->text_fd = STDERR_FILENO;
    const char *misplaced = find_misplaced_option(options);
    if (misplaced)
        g_set_error_literal(error, SCOPECHECK_ERROR, ERROR_FAILED, misplaced);
    else if (!options->core && !proc_process_ids_agree())
        g_set_error_literal(error, SCOPECHECK_ERROR, ERROR_FAILED,
                            "/proc is not mounted for this PID namespace");
    else
        session->rules = rules_load(options, error);
    if (!session->rules)
        g_clear_pointer(&session, session_free);
    return session;
}

void session_free(struct session *session)
{
    if (!session)
        return;
    options_free(session->options);
    g_clear_pointer(&session->rules, suppressions_free);
    g_hash_table_unref(session->members);
    g_ptr_array_unref(session->unmatched);
    report_free(session->report);
    g_free(session);
}

struct member *session_replace_member(struct session *session, pid_t pid)
{
    struct member *member = g_new0(struct member, 1);
    member->pid = pid;
    member->known_since = boot_time_now();
    g_hash_table_insert(session->members, GINT_TO_POINTER(pid), member);
    return member;
}

struct member *session_member(struct session *session, pid_t pid)
{
    struct member *member = g_hash_table_lookup(session->members, GINT_TO_POINTER(pid));
    return member ? member : session_replace_member(session, pid);
}

bool session_covers(const struct session *session, pid_t pid)
{
    return pid == session->root || session->options->trace_children;
}

int64_t session_deadline(const struct session *session)
{
    double seconds = session->options->timeout;
    return seconds > 0 ? g_get_monotonic_time() + (int64_t)(seconds * G_USEC_PER_SEC) : INT64_MAX;
}

/* A server may start processes for ever. News of a spawn can trail the child's exit, though. */
static bool can_forget(const struct session *session, const struct member *member, int64_t now)
{
    bool died_without_threads =
        member->state == MEMBER_RUNNING && !member->known_since && !member->threaded;
    return (member->state == MEMBER_CHECKED || died_without_threads) && !member->report &&
           !member->provisional && !member->foreign && member->pid != session->root &&
           now - member->known_since > G_TIME_SPAN_MINUTE;
}

static int compare_members(const void *left, const void *right)
{
    return (*(struct member *const *)left)->pid - (*(struct member *const *)right)->pid;
}

GPtrArray *session_live_members(struct session *session)
{
    GPtrArray *live = g_ptr_array_new();
    GHashTableIter members;
    struct member *member;
    int64_t now = boot_time_now();
    g_hash_table_iter_init(&members, session->members);
    while (g_hash_table_iter_next(&members, NULL, (void **)&member)) {
        if (can_forget(session, member, now)) {
            g_hash_table_iter_remove(&members);
            continue;
        }
        if (member->state == MEMBER_CHECKED || !member->known_since)
            continue;
        if (proc_process_alive_since(member->pid, member->known_since))
            g_ptr_array_add(live, member);
        else
            member->known_since = 0;
    }
    g_ptr_array_sort(live, compare_members);
    return live;
}

void session_match_functions(struct session *session, struct modules *modules)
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
    return session->options->style.verbosity < 0 ? NULL
                                                 : progress_start(session->text_fd, pid, step);
}

static struct process_report *finish_analysis(struct visitor *visitor)
{
    progress_step(visitor->progress, "naming frames");
    struct process_report *found = analysis_finish(g_steal_pointer(&visitor->analysis));
    session_match_functions(visitor->session, visitor->member->modules);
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
    visitor->check->question.functions = visitor->session->options->scopes;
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
bool session_check(struct session *session, struct member *member, struct check *check,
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

bool session_check_core(struct session *session, GError **error)
{
    struct check check = {.question.occasion = OCCASION_REQUEST};
    struct visitor visitor = {session, .check = &check,
                              .progress = start_progress(session, 0, "opening it")};
    struct snapshot *snapshot = core_open(session->options->core, error);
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

struct process_report *session_try_check(struct session *session, struct member *member,
                                         struct check *check)
{
    struct process_report *found = NULL;
    g_autoptr(GError) error = NULL;
    if (!session_check(session, member, check, &found, &error) && error->code != ERROR_GONE)
        session_fail(session, member, error);
    return found;
}

/* `later` is NULL if no thread is left. */
static void withdraw(struct session *session, struct member *member,
                     const struct process_report *later)
{
    g_auto(GStrv) withdrawals = process_report_withdraw(member->report, later);
    g_autoptr(GString) lines = g_string_new(NULL);
    for (char **sentence = withdrawals; sentence && *sentence; sentence++) {
        escape_printf(lines, ESCAPE_CONTROLS, "scopecheck: pid %d: %s", member->pid, *sentence);
        g_string_append_c(lines, '\n');
    }
    if (lines->len)
        suppressions_apply(session->rules, member->report);
    session_log(session, lines);
}

static void merge(struct session *session, struct member *member, struct process_report *found)
{
    session->unshown = true;
    if (member->report) {
        withdraw(session, member, found);
        process_report_merge(member->report, found);
        return;
    }
    member->report = found;
    g_ptr_array_insert(session->report->processes, member->pid == session->root ? 0 : -1, found);
}

void session_add(struct session *session, struct member *member, struct process_report *found)
{
    if (member->provisional)
        merge(session, member, g_steal_pointer(&member->provisional));
    if (found)
        merge(session, member, found);
}

void session_add_if_faulty(struct session *session, struct member *member,
                           struct process_report *found)
{
    if (process_faults(found)) {
        session_add(session, member, found);
        return;
    }
    withdraw(session, member, found);
    process_report_free(found);
}

void session_note_no_threads(struct session *session, struct member *member)
{
    session_add(session, member, NULL);
    withdraw(session, member, NULL);
    session->checked_threads |= member->threaded && !member->foreign;
}

void session_mark_unchecked(struct session *session, struct member *member, const char *why)
{
    session_add(session, member, NULL);
    if (!member->report) {
        bool alive =
            member->known_since && proc_process_alive_since(member->pid, member->known_since);
        g_auto(GStrv) command = alive ? procfs_command(member->pid) : NULL;
        const char *name[] = {member->program ? member->program : "?", NULL};
        merge(session, member, process_report_new(member->pid, command ? command : (char **)name));
    }
    g_assert(member->report);
    process_report_mark_unchecked(member->report, why);
    session->unshown = true;
}

void session_fail(struct session *session, struct member *member, const GError *error)
{
    session->failed = true;
    session_mark_unchecked(session, member, error->message);
}

size_t session_count_failing(const struct session *session, const struct process_report *process)
{
    size_t count = 0;
    FOR_EACH (const struct finding, finding, process->findings)
        count += !finding->suppressed && session->options->fail_on >> finding->verdict & 1;
    return count;
}

static void complain(struct session *session, GError *error)
{
    output_message(session->text_fd, "%s", error->message);
    g_error_free(error);
    session->failed = true;
}

void session_print(struct session *session, const struct report *report)
{
    GError *error = NULL;
    if (!output_text(session->options, report, session->root, session->text_fd, &error))
        complain(session, error);
}

void session_log(struct session *session, const GString *text)
{
    GError *error = NULL;
    if (text->len && !output_log(session->options, text, session->root, session->text_fd, &error))
        complain(session, error);
}

void session_show(struct session *session)
{
    if (session->unshown)
        session_print(session, session->report);
    session->unshown = false;
}

int session_finish(struct session *session)
{
    const struct options *options = session->options;
    GError *error = NULL;
    session_show(session);
    if (options->style.verbosity > 0) {
        g_autoptr(GString) hits = g_string_new(NULL);
        suppressions_describe_hits(session->rules, hits);
        session_log(session, hits);
    }
    if (!output_files(options, session->report, session->root, &error))
        complain(session, error);

    FOR_EACH (const char, name, session->unmatched)
        complain(session,
                 g_error_new(SCOPECHECK_ERROR, ERROR_FAILED,
                             "--scope=%s: no such function in any process that was checked", name));

    size_t failing = session->ended_hang;
    FOR_EACH (const struct process_report, process, session->report->processes)
        failing += session_count_failing(session, process);
    if (failing && options->error_exitcode)
        return options->error_exitcode;
    bool in_vain = session->missed_threads && !session->checked_threads;
    return session->failed || in_vain ? STATUS_UNCHECKED : 0;
}
