#include "monitor/occasions/watch.h"

#include "analysis/frames/layers.h"
#include "base/each.h"
#include "base/error.h"
#include "monitor/listen/listener.h"
#include "monitor/occasions/growth.h"
#include "monitor/program.h"
#include "monitor/stream.h"
#include "report/common/escape.h"
#include "report/common/frames.h"
#include "report/common/phrases.h"
#include "target/proc/proc_process.h"
#include "target/proc/proc_thread.h"

#include <malloc.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };
enum { LARGE_BUFFER = 1 << 20 };

struct watch {
    struct session *session;
    struct growth_tracker *tracker;
    GHashTable *told;           /* the kinds of fault whose stacks have been shown */
    int64_t period, first, due; /* `first` is 0 before the first round */
    bool unpublished;           /* the last round's reports could not be sent out */
    bool ending;
};

static guint hash_kind(const void *key)
{
    const struct finding *finding = key;
    return stack_hash(finding->stack) * 31 + stack_hash(finding->created);
}

static gboolean same_kind(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return a->verdict == b->verdict && stack_reads_same(a->stack, b->stack) &&
           stack_reads_same(a->created, b->created);
}

struct watch *watch_new(struct session *session)
{
    int64_t period = (int64_t)(session->settings->every * G_USEC_PER_SEC);
    if (!period)
        return NULL;
    mallopt(M_ARENA_MAX, 1); /* malloc_trim leaves the top of any other arena resident */
    /* Else this rises, and calloc clears at each check marks that are hardly ever touched. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BUFFER);
    /* A program has had time to start by then, and a scraper should not wait for long. */
    int64_t delay = session->listener ? MIN(period, G_TIME_SPAN_SECOND) : period;
    struct watch *watch = g_new(struct watch, 1);
    *watch = (struct watch){
        session, growth_new(session->report->samples),
        g_hash_table_new_full(hash_kind, same_kind, (GDestroyNotify)finding_free, NULL), period,
        .due = g_get_monotonic_time() + delay};
    return watch;
}

int64_t watch_due(const struct watch *watch)
{
    return watch ? watch->due : INT64_MAX;
}

void watch_expect_end(struct watch *watch)
{
    watch->ending = true;
}

static const struct unit {
    double seconds;
    const char *symbol, *each;
} units[] = {{1, "s", "a second"},
             {MINUTE, "min", "a minute"},
             {HOUR, "h", "an hour"},
             {DAY, "days", "a day"}};
static const struct unit *const longest_unit = &units[G_N_ELEMENTS(units) - 1];

static char *phrase_duration(double seconds)
{
    const struct unit *unit = units;
    while (unit < longest_unit && seconds >= 2 * unit[1].seconds)
        unit++;
    return g_strdup_printf("%.1f %s", seconds / unit->seconds, unit->symbol);
}

static char *phrase_growth(const struct growth *growth)
{
    double rate = (double)(growth->to - growth->from) / growth->seconds;
    const struct unit *unit = units;
    while (unit < longest_unit && rate * unit->seconds < 1)
        unit++;
    const struct stack *frames = stack_site(growth->site);
    g_autofree char *site = site_phrase(frames);
    stack_unref(frames);
    g_autofree char *duration = phrase_duration(growth->seconds);
    GString *phrase = g_string_new(NULL);
    g_string_printf(phrase, "threads from %s %s: %zu to %zu in %s, %.1f %s", site,
                    growth->receded ? "kept growing until lately" : "keep growing", growth->from,
                    growth->to, duration, rate * unit->seconds, unit->each);
    g_autofree char *held = phrase_bytes(growth->stack_bytes);
    if (growth->finished)
        g_string_append_printf(phrase, "; %zu have ended but not been joined, and hold %s of stack",
                               growth->finished, held);
    if (site_is_a_name(growth->site))
        g_string_append_printf(phrase, "; " JVM_ADVICE, growth->pid);
    return g_string_free(phrase, FALSE);
}

/* A server's passing children would otherwise fill the report. */
static void drop_reports_of_departed(struct session *session)
{
    GHashTableIter members;
    g_hash_table_iter_init(&members, session->members);
    for (struct member *member; g_hash_table_iter_next(&members, NULL, (void **)&member);) {
        struct process_report *report = member->report;
        if (!member->watch.has_report || session_is_root(session, member) || report->growing ||
            process_faults(report) || report->occasion == OCCASION_TIMEOUT ||
            report->occasion == OCCASION_HANG || report->occasion == OCCASION_INTERRUPT ||
            (report->unchecked && (member->origin == ORIGIN_SHIM || session->failed)) ||
            (member->state != MEMBER_CHECKED &&
             proc_process_alive_since(member->pid, member->known_since)))
            continue;
        g_ptr_array_remove(session->report->processes, g_steal_pointer(&member->report));
        member->watch.has_report = false;
    }
}

void watch_end(struct watch *watch)
{
    if (!watch)
        return;
    drop_reports_of_departed(watch->session);
    growth_free(watch->tracker);
    g_hash_table_unref(watch->told);
    g_free(watch);
}

/* Takes over `news`. */
static void announce(const struct watch *watch, pid_t pid, char *news)
{
    GDateTime *now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%F %T");
    g_autoptr(GString) line = g_string_new(NULL);
    escape_printf(line, ESCAPE_CONTROLS, "scopecheck: %s, pid %d: %s", time, pid, news);
    session_log(watch->session, g_string_append_c(line, '\n'));
    g_date_time_unref(now);
    g_free(news);
}

static struct finding *kind_of(const struct finding *finding)
{
    struct finding *kind = finding_new();
    kind->verdict = finding->verdict;
    kind->stack = stack_ref(finding->stack);
    kind->created = stack_ref(finding->created);
    return kind;
}

/* A steady leak would otherwise print the same stacks at every check. */
static void drop_known_kinds(const struct watch *watch, GPtrArray *fresh)
{
    for (guint i = fresh->len; i--;)
        if (g_hash_table_contains(watch->told, fresh->pdata[i]))
            g_ptr_array_remove_index_fast(fresh, i);
    FOR_EACH (const struct finding, finding, fresh)
        g_hash_table_add(watch->told, kind_of(finding));
}

static void show_new_faults(const struct watch *watch, struct member *member)
{
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    size_t faults = 0;
    FOR_EACH (struct finding, finding, member->report->findings) {
        if (!finding_is_fault(finding))
            continue;
        faults++;
        if (!finding->announced)
            g_ptr_array_add(fresh, finding);
        finding->announced = true;
    }
    if (!fresh->len)
        return;

    announce(watch, member->pid,
             g_strdup_printf("%u new finding%s, %zu in all", fresh->len, fresh->len > 1 ? "s" : "",
                             faults));
    drop_known_kinds(watch, fresh);
    if (!fresh->len)
        return;
    struct process_report process = *member->report;
    g_autoptr(GPtrArray) no_chains = g_ptr_array_new(); /* they have been shown */
    process.findings = fresh;
    process.chains = no_chains;
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    g_ptr_array_add(processes, &process);
    session_print(watch->session,
                  &(struct report){processes, .samples = watch->session->report->samples});
}

/* What limited one check, or kept it from being made, says nothing of the next. */
static void forget_last_round(struct member *member)
{
    if (member->report && member->report->occasion == OCCASION_REQUEST)
        g_ptr_array_set_size(member->report->notes, 0);
    if (member->report && member->watch.failing)
        g_clear_pointer(&member->report->unchecked, g_free);
    member->watch.failing = false;
}

static bool watch_member(struct watch *watch, struct member *member, struct inspection inspection,
                         GError **error)
{
    struct session *session = watch->session;
    bool root = session_is_root(session, member);
    inspection.fail_if_taken &= root;
    inspection.fail_if_denied &= root;
    struct check check = {inspection, .question.occasion = OCCASION_REQUEST,
                          .repeats = !watch->ending};
    struct process_report *found;
    if ((member->origin != ORIGIN_SHIM && !process_is_supported(member->pid, error)) ||
        !check_member(session, member, &check, &found, error))
        return false;
    growth_count(watch->tracker, found);

    if (root && !member->report && session->settings->style.verbosity >= 0)
        announce(watch, member->pid,
                 g_strdup_printf("watching %u thread%s", found->findings->len,
                                 found->findings->len == 1 ? "" : "s"));
    forget_last_round(member);
    /* A worker may have been seen between its fork and its exec. */
    if (member->watch.has_report && !root) {
        g_strfreev(member->report->command);
        member->report->command = g_strdupv(found->command);
    }
    member->watch.has_report |= !member->report;
    session_add(session, member, found);
    return true;
}

static void note_failure(const struct watch *watch, struct member *member, const GError *failure)
{
    if (!member->watch.failing && watch->session->settings->style.verbosity >= 0)
        announce(watch, member->pid, g_strconcat("not checked: ", failure->message, NULL));
    member->watch.failing = true;
    member->watch.has_report |= !member->report;
    session_fail(watch->session, member, failure);
}

static bool is_due(const struct session *session, const struct member *member)
{
    /* Findings that the program may yet take back must not be made to stand. */
    if (member->provisional || member->state == MEMBER_EXECUTING)
        return false;
    /* The kernel's count leaves out the threads that have finished and await a join. */
    return member->pid == session->root || member->origin != ORIGIN_SHIM || member->report ||
           member->threaded || proc_thread_stat(member->pid, member->pid).threads > 1;
}

/* Adds those that it has checked to `checked`. Returns whether none that matters has failed. */
static bool watch_members(struct watch *watch, struct inspection inspection, GPtrArray *checked,
                          GError **root_error)
{
    struct session *session = watch->session;
    bool succeeded = true;
    g_autoptr(GPtrArray) members = session_live_members(session);
    FOR_EACH (struct member, member, members) {
        g_autoptr(GError) failure = NULL;
        if (!is_due(session, member))
            continue;
        if (watch_member(watch, member, inspection, &failure)) {
            g_ptr_array_add(checked, member);
            continue;
        }
        bool gone = failure->code == ERROR_GONE;
        succeeded &= gone || member->origin == ORIGIN_DESCENT;
        if (!gone && (member->pid != session->root || member->report))
            note_failure(watch, member, failure);
        if (member->pid == session->root)
            g_propagate_error(root_error, g_steal_pointer(&failure));
    }
    return succeeded;
}

static void note_growth(const struct watch *watch, const GPtrArray *checked)
{
    const bool fails = watch->session->settings->fail_on_growth;
    g_autoptr(GArray) recent = growth_recent(watch->tracker);
    FOR_EACH (struct member, member, checked) {
        growth_mark(watch->tracker, member->report);
        member->report->growing = false;
        FOR_EACH_ELEMENT (const struct growth, growth, recent) {
            if (growth->pid != member->pid || (growth->receded && !fails))
                continue;
            g_autofree char *note = phrase_growth(growth);
            process_report_note(member->report, "%s", note);
            member->report->growing = true;
        }
    }
}

static struct process_report *report_for_chain(const struct chain *chain, const GPtrArray *checked)
{
    FOR_EACH_ELEMENT (const struct chain_link, link, chain->links)
        FOR_EACH (const struct member, member, checked)
            if (member->pid == link->pid)
                return member->report;
    return NULL;
}

static void note_chains(const struct session *session, const GPtrArray *checked)
{
    FOR_EACH (struct chain, chain, session->standing) {
        struct process_report *report = report_for_chain(chain, checked);
        if (report)
            g_ptr_array_add(report->chains, chain_ref(chain));
    }
}

/* A full disk is no reason to stop watching: the reports are written once more at the end. */
static void publish(struct watch *watch)
{
    struct session *session = watch->session;
    session->report->time = g_get_real_time();
    g_autoptr(GError) error = NULL;
    bool served = !session->listener || listener_publish(session, &error);
    if (session->report->processes->len)
        session->outlet.refresh(session, served ? &error : NULL);
    if (error && !watch->unpublished)
        stream_message(session->text_fd, "%s", error->message);
    watch->unpublished = error;
}

bool watch_round(struct watch *watch, struct inspection inspection, GError **error)
{
    struct session *session = watch->session;
    int64_t start = g_get_monotonic_time();
    watch->first = watch->first ?: start;
    drop_reports_of_departed(session);

    g_autoptr(GPtrArray) checked = g_ptr_array_new();
    GError *root_error = NULL;
    growth_begin(watch->tracker, (double)(start - watch->first) / G_USEC_PER_SEC);
    bool succeeded = watch_members(watch, inspection, checked, &root_error);
    g_autoptr(GArray) news = growth_end(watch->tracker);
    if (checked->len || !succeeded)
        rounds_count(&session->rounds, (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC,
                     succeeded);

    /* Whoever is prompted by a line of news must find it in the reports. */
    note_growth(watch, checked);
    note_chains(session, checked);
    publish(watch);
    g_autoptr(GList) members = g_hash_table_get_values(session->members);
    for (GList *at = members; at; at = at->next)
        if (((struct member *)at->data)->report)
            show_new_faults(watch, at->data);
    FOR_EACH_ELEMENT (const struct growth, growth, news)
        announce(watch, growth->pid, phrase_growth(growth));

    /* A check's buffers land somewhere else each time, and would all stay resident. */
    malloc_trim(0);

    /* However slow checks are, the process has at least half of the time to itself. */
    int64_t end = g_get_monotonic_time();
    watch->due = MAX(start + watch->period, end + (end - start));
    if (root_error)
        g_propagate_error(error, root_error);
    return !root_error;
}
