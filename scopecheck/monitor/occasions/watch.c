#include "monitor/occasions/watch.h"

#include "base/each.h"
#include "base/error.h"
#include "monitor/occasions/growth.h"
#include "report/common/escape.h"
#include "report/common/frames.h"
#include "report/common/groups.h"
#include "target/proc/proc_thread.h"

#include <malloc.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

struct watch {
    struct session *session;
    struct growth_tracker *tracker;
    GHashTable *told;           /* the kinds of fault whose stacks have been shown */
    int64_t period, first, due; /* `first` is 0 before the first round */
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
    struct watch *watch = g_new(struct watch, 1);
    *watch = (struct watch){
        session, growth_new(session->report->samples),
        g_hash_table_new_full(hash_kind, same_kind, (GDestroyNotify)finding_free, NULL), period,
        .due = g_get_monotonic_time() + period};
    return watch;
}

int64_t watch_due(const struct watch *watch)
{
    return watch ? watch->due : INT64_MAX;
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
    return g_strdup_printf("threads from %s keep growing: %zu to %zu in %s, %.1f %s", site,
                           growth->from, growth->to, duration, rate * unit->seconds, unit->each);
}

void watch_end(struct watch *watch)
{
    if (!watch)
        return;
    g_autoptr(GArray) growing = growth_ongoing(watch->tracker);
    FOR_EACH_ELEMENT (const struct growth, growth, growing) {
        struct member *member =
            g_hash_table_lookup(watch->session->members, GINT_TO_POINTER(growth->pid));
        g_autofree char *note = phrase_growth(growth);
        if (member && member->report)
            process_report_note(member->report, "%s", note);
    }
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
    process.findings = fresh;
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    g_ptr_array_add(processes, &process);
    session_print(watch->session, &(struct report){processes, watch->session->report->samples});
}

static bool watch_member(struct watch *watch, struct member *member, struct inspection inspection,
                         GError **error)
{
    struct session *session = watch->session;
    struct check check = {inspection, .question.occasion = OCCASION_REQUEST};
    struct process_report *found;
    if (!check_member(session, member, &check, &found, error))
        return false;
    growth_count(watch->tracker, found);

    bool root = member->pid == session->root;
    if (root && !member->report && session->settings->style.verbosity >= 0)
        announce(watch, member->pid,
                 g_strdup_printf("watching %u thread%s", found->findings->len,
                                 found->findings->len == 1 ? "" : "s"));
    /* What limited one check says nothing of the next. */
    if (member->report && member->report->occasion == OCCASION_REQUEST)
        g_ptr_array_set_size(member->report->notes, 0);
    /* A server's passing children would otherwise fill the report. */
    if (root || member->report || process_faults(found))
        session_add(session, member, found);
    else
        process_report_free(found);
    return true;
}

static bool may_have_threads(const struct member *member)
{
    struct proc_thread_stat stat = proc_thread_stat(member->pid, member->pid);
    return stat.letter == LETTER_HIDDEN ? member->threaded : stat.threads > 1;
}

static bool watch_members(struct watch *watch, struct inspection inspection, GError **error)
{
    struct session *session = watch->session;
    bool root_checked = true;
    g_autoptr(GPtrArray) members = session_live_members(session);
    FOR_EACH (struct member, member, members) {
        g_autoptr(GError) failure = NULL;
        /* Findings that the program may yet take back must not be made to stand. */
        if (member->provisional || member->state == MEMBER_EXECUTING)
            continue;
        if (member->pid == session->root)
            root_checked = watch_member(watch, member, inspection, error);
        else if (may_have_threads(member) && !watch_member(watch, member, inspection, &failure) &&
                 failure->code != ERROR_GONE)
            session_fail(session, member, failure);
    }
    return root_checked;
}

bool watch_round(struct watch *watch, struct inspection inspection, GError **error)
{
    struct session *session = watch->session;
    int64_t start = g_get_monotonic_time();
    watch->first = watch->first ?: start;
    growth_begin(watch->tracker, (double)(start - watch->first) / G_USEC_PER_SEC);
    bool checked = watch_members(watch, inspection, error);
    g_autoptr(GArray) news = growth_end(watch->tracker);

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
    return checked;
}
