#include "monitor/occasions/hang.h"

#include "analysis/tree/telling.h"
#include "base/each.h"
#include "monitor/occasions/leftovers.h"
#include "monitor/occasions/lookout.h"
#include "monitor/occasions/stall_report.h"
#include "report/common/groups.h"
#include "target/proc/proc_process.h"

#include <unistd.h>

/* Times are in microseconds. Looking and sketching may each use one part in SHARE of a core, but
 * one slow turn, as on a virtual machine that its host has paused, must not end the watch. */
enum {
    TICK = 300 * 1000,
    LONGEST_TICK = 5 * 1000 * 1000,
    LONGEST_SUSPENSE = 15 * 1000 * 1000, /* from one sketch to the next, given a suspect */
    SHARE = 250,
    SKETCH_PERIOD = 1000 * 1000, /* with no news, for what changes outside the tree */
    SAVINGS = 100 * 1000,        /* of CPU time, that sketches may save up */
    OVERDRAFT = 400 * 1000,      /* and may borrow for a suspect */
};

/* A sleeping thread that we have reported as leaked. */
struct accused {
    pid_t pid, tid;
    uint64_t stack_pointer;
    unsigned absences; /* the looks in a row that have not found it there */
};

struct hang_watch {
    struct session *session;
    struct lookout *lookout;
    enum on_hang policy;
    bool launched;

    int64_t due, ticked;
    enum news news;   /* the greatest since the last sketch */
    int64_t sketched; /* when that was made */
    int64_t long_wait_due;
    int64_t credit; /* the CPU time that sketches may use */

    GHashTable *told; /* for each stall_key that has been dealt with, whether it was shown */
    unsigned retries; /* since one was last added; see deserves_retry */
    GArray *accused;

    struct tree *reading; /* or NULL */
    bool reading_proves;
};

struct hang_watch *hang_watch_new(struct session *session, bool launched)
{
    int64_t now = g_get_monotonic_time();
    struct hang_watch *watch = g_new(struct hang_watch, 1);
    *watch = (struct hang_watch){
        session,
        lookout_new(session, launched),
        launched ? session->settings->on_hang : ON_HANG_REPORT,
        launched,
        .due = now + TICK,
        .ticked = now,
        .long_wait_due = INT64_MAX,
        .credit = SAVINGS,
        .told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .accused = g_array_new(FALSE, FALSE, sizeof(struct accused)),
    };
    return watch;
}

void hang_watch_free(struct hang_watch *watch)
{
    if (!watch)
        return;
    lookout_free(watch->lookout);
    g_hash_table_unref(watch->told);
    g_array_unref(watch->accused);
    tree_free(watch->reading);
    g_free(watch);
}

int64_t hang_watch_due(const struct hang_watch *watch)
{
    return watch->due;
}

void hang_excuse_parking(struct process_report *process)
{
    struct finding *first = NULL;
    FOR_EACH (struct finding, finding, process->findings) {
        if (finding->waits_for == process->pid)
            return;
        first = finding->tid == process->pid ? finding : first;
    }
    if (first && first->reason == REASON_UNREACHABLE && !first->awaits)
        finding_unprove(first, "it may be waiting for a signal to end the process");
}

static void note_accused(struct hang_watch *watch, const struct tree *tree)
{
    g_array_set_size(watch->accused, 0);
    FOR_EACH (const struct process_report, process, watch->session->report->processes)
        FOR_EACH (const struct finding, finding, process->findings) {
            const struct tree_thread *thread = tree_thread(tree, finding->tid);
            struct accused accused = {process->pid, finding->tid,
                                      .stack_pointer = finding->position.stack_pointer};
            if (finding->verdict == VERDICT_LEAKED && !finding->settled && thread &&
                thread->asleep && tree_thread_is_in_core(thread))
                g_array_append_val(watch->accused, accused);
        }
}

/* One that is gone is left to its process's last check, which can tell an end from a kill. */
static void withdraw_if_moved(struct hang_watch *watch)
{
    for (guint i = watch->accused->len; i--;) {
        struct accused *accused = &g_array_index(watch->accused, struct accused, i);
        const struct sleeper *now = lookout_thread(watch->lookout, accused->pid, accused->tid);
        bool there = now && now->state == SLEEPER_ASLEEP &&
                     now->thread.registers.value[CPU_SP] == accused->stack_pointer;
        accused->absences = there ? 0 : accused->absences + 1;
        if (accused->absences <= SLEEPERS_LOOKS)
            continue;
        struct member *member = session_member(watch->session, accused->pid);
        struct check check = {.question.occasion = OCCASION_REQUEST, .manner = CHECK_GLANCE};
        struct process_report *found = now ? check_or_fail(watch->session, member, &check) : NULL;
        if (found) {
            session_add_if_faulty(watch->session, member, found);
            g_hash_table_remove_all(watch->told);
        }
        g_array_remove_index_fast(watch->accused, i);
    }
}

/* The same for as long as the knot stays where it is, or keeps coming back there. A stall is told
 * again only if more is then proven, or can be done. */
static char *stall_key(const struct stall *stall, enum remedy remedy)
{
    const struct tree_thread *start = stall->start;
    if (stall->kind == STALL_LONG_WAIT) /* the end of its chain may be on the move */
        return g_strdup_printf("%d", start->next && !start->via ? start->next->tid : start->tid);
    const struct tree_knot *knot = start->knot;
    const struct tree_thread *oldest = knot->core->pdata[0];
    bool timed = false;
    FOR_EACH (const struct tree_thread, thread, knot->core) {
        oldest = thread->tid < oldest->tid ? thread : oldest;
        timed |= thread->process->timer == TIMER_HANDLED;
    }
    bool proven = stall->kind <= STALL_ASLEEP && knot->stuck == STUCK_FOR_EVER && !timed;
    return g_strdup_printf("%d %" G_GINT64_MODIFIER "x %d %d", oldest->tid,
                           knot->stuck > STUCK_NOT ? oldest->stack_pointer : 0, proven, remedy);
}

/* Returns the key of the first that has not been told, or NULL. Drops those before it. */
static char *next_untold(const struct hang_watch *watch, const struct tree *tree, GArray *stalls,
                         enum remedy *remedy)
{
    for (; stalls->len; g_array_remove_index(stalls, 0)) {
        const struct stall *stall = &g_array_index(stalls, struct stall, 0);
        *remedy = stall_remedy(watch->session, watch->policy, tree, stall);
        g_autofree char *key = stall_key(stall, *remedy);
        if (!g_hash_table_contains(watch->told, key))
            return g_steal_pointer(&key);
    }
    return NULL;
}

static bool has_untold(const struct hang_watch *watch, const struct tree *sketch)
{
    enum remedy remedy;
    g_autoptr(GArray) stalls = stalls_find(sketch);
    g_autofree char *key = next_untold(watch, sketch, stalls, &remedy);
    return key;
}

/* A thread that waits for the GIL wakes every few milliseconds, and a check that catches it awake
 * finds no fault. Nor does one whose findings are suppressed, so there is a limit. */
static bool deserves_retry(const struct hang_watch *watch, const struct stall *stall)
{
    enum { MOST_RETRIES = 8 };
    bool wakes = false;
    FOR_EACH (const struct tree_thread, thread, stall->start->knot->core)
        wakes |= !thread->asleep;
    return wakes && watch->retries < MOST_RETRIES;
}

/* Returns whether it has ended the run. */
static bool report_stalls(struct hang_watch *watch, const struct tree *tree)
{
    g_autoptr(GArray) stalls = stalls_find(tree);
    enum remedy remedy, applied = REMEDY_NONE;
    for (char *key; applied == REMEDY_NONE && (key = next_untold(watch, tree, stalls, &remedy));) {
        bool shown;
        const struct stall *stall = &g_array_index(stalls, struct stall, 0);
        applied = stall_report(watch->session, tree, stall, remedy, &shown);
        if (!shown && deserves_retry(watch, stall)) {
            g_free(key);
            watch->retries++;
            watch->news = NEWS_SUSPECT;
            g_array_remove_index(stalls, 0);
            continue;
        }
        watch->retries = 0;
        g_hash_table_insert(watch->told, key, GINT_TO_POINTER(shown));
        note_accused(watch, tree);
    }
    if (applied == REMEDY_END_PROCESSES) /* the rest of the tree is now out of date */
        watch->news = NEWS_SUSPECT;
    return applied == REMEDY_END_RUN;
}

/* A stall is shown once, but each check of --every makes the reports anew. */
static void note_standing(const struct hang_watch *watch, const struct tree *tree)
{
    struct session *session = watch->session;
    g_ptr_array_set_size(session->standing, 0);
    if (session->settings->every <= 0 || !g_hash_table_size(watch->told))
        return;
    struct telling *telling = telling_new(tree, session->report->processes);
    g_autoptr(GArray) stalls = stalls_find(tree);
    FOR_EACH_ELEMENT (const struct stall, stall, stalls) {
        g_autofree char *key = stall_key(stall, stall_remedy(session, watch->policy, tree, stall));
        if (g_hash_table_lookup(watch->told, key))
            g_ptr_array_add(session->standing, telling_chain(telling, stall->start));
    }
    telling_free(telling);
}

static int64_t own_cpu_time(void)
{
    return proc_process_cpu_time(getpid());
}

static bool should_sketch(const struct hang_watch *watch, int64_t now)
{
    if (watch->news == NEWS_SUSPECT || now >= watch->long_wait_due)
        return watch->credit > -OVERDRAFT || now - watch->sketched >= LONGEST_SUSPENSE;
    if (watch->news == NEWS_SLEEPER)
        return watch->credit > 0;
    return watch->credit == SAVINGS && now - watch->sketched >= SKETCH_PERIOD;
}

bool hang_watch_tick(struct hang_watch *watch)
{
    int64_t now = g_get_monotonic_time(), began = own_cpu_time();
    watch->news = MAX(lookout_look(watch->lookout), watch->news);
    int64_t looked = own_cpu_time();
    watch->credit = MIN(watch->credit + (now - watch->ticked) / SHARE, SAVINGS);
    watch->ticked = now;
    watch->due = now + CLAMP((looked - began) * SHARE, TICK, LONGEST_TICK);
    withdraw_if_moved(watch);
    if (watch->launched)
        leftovers_note_look(watch->session, watch->lookout);
    if (!should_sketch(watch, now))
        return false;

    lookout_find_descendants(watch->lookout);
    struct tree *sketch = lookout_sketch(watch->lookout, false);
    if (watch->launched)
        leftovers_note_sketch(watch->session, sketch);
    bool suspect = has_untold(watch, sketch);
    struct tree *tree = suspect ? lookout_confirm(watch->lookout, true) : NULL;
    watch->long_wait_due = stalls_next_due(sketch);
    watch->news = suspect && !tree ? NEWS_SLEEPER : NEWS_NONE;
    watch->sketched = now;
    watch->credit = MAX(watch->credit - (own_cpu_time() - looked), -2 * OVERDRAFT);
    bool ended = tree && report_stalls(watch, tree);
    note_standing(watch, tree ?: sketch);
    tree_free(tree);
    tree_free(sketch);
    return ended;
}

void hang_watch_read(struct hang_watch *watch, enum reading reading)
{
    tree_free(watch->reading);
    watch->reading = lookout_sketch(watch->lookout, true);
    g_autoptr(GArray) stalls = stalls_find(watch->reading);
    struct tree *confirmed =
        stalls->len && reading != READING_HASTY ? lookout_confirm(watch->lookout, true) : NULL;
    watch->reading_proves = confirmed;
    if (confirmed) {
        tree_free(watch->reading);
        watch->reading = confirmed;
    }
}

/* A chain of one says no more than that thread's own entry. */
static void add_chain(struct process_report *process, struct chain *chain, bool confirmed)
{
    if (chain->links->len == 1 && chain->returns_to < 0) {
        chain_unref(chain);
        return;
    }
    if (!confirmed && chain->verdict != CHAIN_PROVEN)
        chain->verdict = CHAIN_UNPROVEN;
    g_ptr_array_add(process->chains, chain);
}

void hang_watch_explain(struct hang_watch *watch)
{
    struct session *session = watch->session;
    struct process_report *root = session_member(session, session->root)->report;
    struct tree *tree = g_steal_pointer(&watch->reading);
    if (!tree || !root || !process_is_mid_run(root)) {
        tree_free(tree);
        return;
    }
    struct telling *telling = telling_new(tree, session->report->processes);
    if (telling_amend_findings(telling, watch->reading_proves))
        FOR_EACH (struct process_report, process, session->report->processes)
            suppressions_apply(session->rules, process);

    /* A process that is only being looked at may well be idle, and then its first thread's chain is
     * of no more interest than any other's. */
    bool from_first = tree->first && root->occasion != OCCASION_REQUEST;
    FOR_EACH (struct process_report, process, session->report->processes)
        g_ptr_array_set_size(process->chains, 0);
    if (from_first)
        add_chain(root, telling_chain(telling, tree->first), watch->reading_proves);
    g_autoptr(GArray) stalls = stalls_find(tree);
    FOR_EACH_ELEMENT (const struct stall, stall, stalls)
        if (!from_first || stall->start->knot != tree->first->knot)
            add_chain(root, telling_chain(telling, stall->start), watch->reading_proves);
    telling_free(telling);
    tree_free(tree);
}

/* A check alone proves all that can be proven of one process, unless none of its threads can run
 * and some wait on the kernel. A pause, or a leak that waits for no thread, starts no chain. */
static bool may_gain_from_tree(const struct report *report)
{
    if (report->processes->len != 1)
        return report->processes->len;
    const struct process_report *process = report->processes->pdata[0];
    bool on_kernel = false, may_have_chain = false;
    FOR_EACH (const struct finding, finding, process->findings) {
        if (g_str_equal(finding->wait, "running") || g_str_equal(finding->wait, "nanosleep"))
            return false;
        on_kernel |= finding->blocked && !finding->position.futex;
        may_have_chain |= finding->verdict == VERDICT_LEAKED ? finding->waits_for != 0
                                                             : !g_str_equal(finding->wait, "pause");
    }
    return on_kernel && may_have_chain;
}

void hang_explain_once(struct session *session)
{
    enum { BETWEEN_LOOKS = 5 * 1000 };
    if (!may_gain_from_tree(session->report))
        return;
    struct hang_watch *watch = hang_watch_new(session, false);
    for (int look = 0; look < SLEEPERS_LOOKS; look++) {
        g_usleep(look ? BETWEEN_LOOKS : 0);
        lookout_look(watch->lookout);
    }
    hang_watch_read(watch, READING_LATEST);
    hang_watch_explain(watch);
    hang_watch_free(watch);
}
