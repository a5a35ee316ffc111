#include "monitor/session.h"

#include "analysis/proof/history.h"
#include "base/each.h"
#include "base/error.h"
#include "monitor/directories.h"
#include "monitor/stream.h"
#include "report/common/escape.h"
#include "report/common/groups.h"
#include "target/elf/modules.h"
#include "target/live/sightings.h"
#include "target/proc/proc_process.h"
#include "target/proc/procfs.h"

#include <unistd.h>

void member_forget_checks(struct member *member)
{
    g_clear_pointer(&member->modules, modules_unref);
    g_clear_pointer(&member->sightings, sightings_free);
    g_clear_pointer(&member->history, history_free);
}

static void free_member(void *pointer)
{
    struct member *member = pointer;
    process_report_free(member->provisional);
    process_report_free(member->exit_wait.leftovers);
    member_forget_checks(member);
    g_free(member->program);
    g_free(member->foreign);
    g_free(member);
}

struct session *session_new(const struct settings *settings, struct suppressions *rules,
                            struct outlet outlet)
{
    struct session *session = g_new(struct session, 1);
    *session = (struct session){
        .settings = settings,
        .rules = rules,
        .outlet = outlet,
        .members = g_hash_table_new_full(NULL, NULL, NULL, free_member),
        .unmatched = g_ptr_array_new(),
        .report = report_new(),
        .standing = g_ptr_array_new_with_free_func((GDestroyNotify)chain_unref),
        .text_fd = STDERR_FILENO,
    };
    g_ptr_array_extend(session->unmatched, settings->scopes, NULL, NULL);
    session->report->host = g_get_host_name();
    session->rounds.interval = settings->every;
    directories_find();
    return session;
}

void session_free(struct session *session)
{
    if (!session)
        return;
    suppressions_free(session->rules);
    g_hash_table_unref(session->members);
    g_ptr_array_unref(session->unmatched);
    report_free(session->report);
    g_ptr_array_unref(session->standing);
    session->outlet.free(session->outlet.data);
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

bool session_is_root(const struct session *session, const struct member *member)
{
    return member->pid == session->root || member->origin == ORIGIN_NAMED;
}

bool session_covers(const struct session *session, pid_t pid)
{
    return pid == session->root || session->settings->trace_children;
}

int64_t session_deadline(const struct session *session)
{
    double seconds = session->settings->timeout;
    return seconds > 0 ? g_get_monotonic_time() + (int64_t)(seconds * G_USEC_PER_SEC) : INT64_MAX;
}

/* A server may start processes for ever. News of a spawn can trail the child's exit, though. */
static bool can_forget(const struct session *session, const struct member *member, int64_t now)
{
    bool died_without_threads =
        member->state == MEMBER_RUNNING && !member->known_since && !member->threaded;
    return (member->state == MEMBER_CHECKED || died_without_threads) && !member->report &&
           !member->provisional && !member->foreign && !member->lacks_shim && !member->cut_off &&
           member->pid != session->root && now - member->known_since > G_TIME_SPAN_MINUTE;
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
    bool first = member == g_hash_table_lookup(session->members, GINT_TO_POINTER(session->root));
    g_ptr_array_insert(session->report->processes, first ? 0 : -1, found);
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

void session_note_killed(struct session *session, struct member *member)
{
    session_add(session, member, g_steal_pointer(&member->exit_wait.leftovers));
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
    session->failed |= member->origin != ORIGIN_DESCENT || session->settings->fail_on_unchecked;
    session_mark_unchecked(session, member, error->message);
}

size_t session_count_failing(const struct session *session, const struct process_report *process)
{
    size_t count = 0;
    FOR_EACH (const struct finding, finding, process->findings)
        count += !finding->suppressed && session->settings->fail_on >> finding->verdict & 1;
    return count;
}

static void complain(struct session *session, GError *error)
{
    stream_message(session->text_fd, "%s", error->message);
    g_error_free(error);
    session->failed = true;
}

void session_print(struct session *session, const struct report *report)
{
    GError *error = NULL;
    if (!session->outlet.print(session, report, &error))
        complain(session, error);
}

void session_log(struct session *session, const GString *text)
{
    GError *error = NULL;
    if (text->len && !session->outlet.log(session, text, &error))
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
    const struct settings *settings = session->settings;
    GError *error = NULL;
    session_show(session);
    if (settings->style.verbosity > 0) {
        g_autoptr(GString) hits = g_string_new(NULL);
        suppressions_describe_hits(session->rules, hits);
        session_log(session, hits);
    }
    session->report->time = g_get_real_time();
    if (!session->outlet.save(session, &error))
        complain(session, error);

    if (session->missed_functions && !session->checked_threads)
        g_ptr_array_set_size(session->unmatched, 0); /* no name could have made a difference */
    FOR_EACH (const char, name, session->unmatched)
        complain(session,
                 g_error_new(SCOPECHECK_ERROR, ERROR_FAILED,
                             "--scope=%s: no such function in any process that was checked", name));
    if (session->missed_creations && settings->scopes->len)
        complain(session, g_error_new(SCOPECHECK_ERROR, ERROR_FAILED,
                                      "--scope was not checked: without the shim, nothing says "
                                      "where a thread was started"));
    if (session->missed_call)
        complain(session, g_error_new(SCOPECHECK_ERROR, ERROR_FAILED, "--scope was not checked: %s",
                                      session->missed_call));
    if (settings->fail_on_growth && session->rounds.succeeded <= GROWTH_RISES)
        complain(session,
                 g_error_new(SCOPECHECK_ERROR, ERROR_FAILED,
                             "growth was not checked: it takes %d checks, and --every made %d",
                             GROWTH_RISES + 1, (int)session->rounds.succeeded));

    size_t failing = session->ended_hang;
    FOR_EACH (const struct process_report, process, session->report->processes)
        failing += session_count_failing(session, process) +
                   (settings->fail_on_growth && process->growing);
    if (failing && settings->error_exitcode)
        return settings->error_exitcode;
    bool in_vain = session->missed_threads && !session->checked_threads;
    return session->failed || in_vain ? STATUS_UNCHECKED : 0;
}
