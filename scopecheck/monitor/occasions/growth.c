#include "monitor/occasions/growth.h"

#include "base/each.h"
#include "monitor/settings.h"
#include "report/common/frames.h"
#include "report/common/groups.h"

struct trend {
    const struct stack *identity;
    struct growth growth; /* from the last low to the peak */
    double since;         /* when it left that low */
    unsigned rises;
    struct growth receded; /* an earlier growth, which counts as recent until `recent_until` */
    double recent_until;
    size_t told;    /* the peak when it was last news */
    size_t threads; /* at this moment */
    size_t most;    /* that it has ever had */
    guint64 seen;   /* the last moment at which it had any */
};

struct growth_tracker {
    GArray *samples;
    guint kept, kept_moments; /* the leading samples; the rest give way to the next moment's */
    guint64 moment, stride;   /* a moment is kept if it is a multiple of the stride */
    double seconds, earlier_seconds;
    GHashTable *trends; /* struct trend, as a set */
    GPtrArray *counted; /* those of this moment, in order of first thread */
};

static guint hash_trend(const void *key)
{
    const struct trend *trend = key;
    return stack_hash(trend->identity) + (guint)trend->growth.pid;
}

static gboolean same_trend(const void *left, const void *right)
{
    const struct trend *a = left, *b = right;
    return stack_reads_same(a->identity, b->identity) && a->growth.pid == b->growth.pid;
}

static void free_trend(void *pointer)
{
    struct trend *trend = pointer;
    stack_unref(trend->identity);
    stack_unref(trend->growth.site);
    g_free(trend);
}

struct growth_tracker *growth_new(GArray *samples)
{
    struct growth_tracker *tracker = g_new0(struct growth_tracker, 1);
    tracker->samples = samples;
    tracker->stride = 1;
    tracker->trends = g_hash_table_new_full(hash_trend, same_trend, free_trend, NULL);
    tracker->counted = g_ptr_array_new();
    return tracker;
}

void growth_free(struct growth_tracker *tracker)
{
    if (!tracker)
        return;
    g_hash_table_unref(tracker->trends);
    g_ptr_array_unref(tracker->counted);
    g_free(tracker);
}

/* A sample that is not kept moves behind those that are, where it is freed. */
static void move_forward(struct growth_sample *samples, guint from, guint to)
{
    struct growth_sample dropped = samples[to];
    samples[to] = samples[from];
    samples[from] = dropped;
}

/* Drops every other moment, and keeps half as many from now on. */
static void thin(struct growth_tracker *tracker)
{
    struct growth_sample *samples = (struct growth_sample *)tracker->samples->data;
    guint kept = 0, moments = 0;
    double seconds = -1;
    for (guint i = 0; i < tracker->kept; i++) {
        moments += samples[i].seconds != seconds;
        seconds = samples[i].seconds;
        if (moments % 2)
            move_forward(samples, i, kept++);
    }
    tracker->kept = kept;
    tracker->kept_moments = (moments + 1) / 2;
    tracker->stride *= 2;
}

void growth_begin(struct growth_tracker *tracker, double seconds)
{
    if (tracker->kept_moments >= GROWTH_MAX_MOMENTS ||
        (tracker->kept >= GROWTH_MAX_SAMPLES && tracker->kept_moments > 1))
        thin(tracker);
    g_array_set_size(tracker->samples, tracker->kept);
    g_ptr_array_set_size(tracker->counted, 0);
    tracker->earlier_seconds = tracker->seconds;
    tracker->seconds = seconds;
}

static struct trend *find_trend(const struct growth_tracker *tracker, pid_t pid,
                                const struct finding *finding)
{
    struct trend wanted = {finding_site(finding), .growth.pid = pid};
    struct trend *trend = g_hash_table_lookup(tracker->trends, &wanted);
    stack_unref(wanted.identity);
    return trend;
}

/* Its site is a copy of its own, by which its samples are known. */
static struct trend *add_trend(struct growth_tracker *tracker, pid_t pid,
                               const struct finding *finding)
{
    const struct stack *created = finding->created;
    const struct frame *routine = created->count ? NULL : stack_outermost_own(finding->stack);
    struct trend *trend = g_new0(struct trend, 1);
    trend->identity = finding_site(finding);
    if (site_is_a_name(trend->identity))
        routine = trend->identity->frames;
    trend->growth.pid = pid;
    trend->growth.site = routine ? stack_new(routine, 1, false)
                                 : stack_new(created->frames, created->count, created->cut);
    trend->since = tracker->earlier_seconds;
    g_hash_table_add(tracker->trends, trend);
    return trend;
}

void growth_count(struct growth_tracker *tracker, const struct process_report *process)
{
    FOR_EACH (const struct finding, finding, process->findings) {
        if (finding->suppressed)
            continue;
        struct trend *trend =
            find_trend(tracker, process->pid, finding) ?: add_trend(tracker, process->pid, finding);
        if (!trend->threads++) {
            g_ptr_array_add(tracker->counted, trend);
            trend->growth.finished = trend->growth.stack_bytes = 0;
        }
        trend->growth.finished += finding->stack_bytes != 0;
        trend->growth.stack_bytes += finding->stack_bytes;
    }
}

static double end_of_recency(const struct trend *trend)
{
    return trend->since + 2 * trend->growth.seconds;
}

/* Work in progress comes and goes on top of a leak, so only losing half the gain starts afresh. */
static void follow(struct trend *trend, double seconds, bool first)
{
    struct growth *growth = &trend->growth;
    if (!first && trend->threads > growth->to) {
        growth->to = trend->threads;
        growth->seconds = seconds - trend->since;
        trend->rises++;
    } else if (first || trend->threads * 2 <= growth->from + growth->to) {
        if (trend->rises >= GROWTH_RISES && end_of_recency(trend) > trend->recent_until) {
            trend->receded = (struct growth){growth->pid, growth->site,    growth->from,
                                             growth->to,  growth->seconds, .receded = true};
            trend->recent_until = end_of_recency(trend);
        }
        growth->from = growth->to = trend->threads;
        trend->since = seconds;
        trend->rises = 0;
    }
}

/* Takes the samples of `sites`, a set of their stacks, out of the history. */
static void forget_samples(struct growth_tracker *tracker, GHashTable *sites)
{
    struct growth_sample *samples = (struct growth_sample *)tracker->samples->data;
    guint left = 0, kept = 0;
    for (guint i = 0; i < tracker->samples->len; i++) {
        if (samples[i].site->count && g_hash_table_contains(sites, samples[i].site))
            continue;
        kept += i < tracker->kept;
        move_forward(samples, i, left++);
    }
    tracker->kept = kept;
    g_array_set_size(tracker->samples, left);
}

/* The largest first, and of equals the latest. */
static int compare_pasts(const void *left, const void *right)
{
    const struct trend *a = *(struct trend *const *)left, *b = *(struct trend *const *)right;
    return COMPARE(b->most, a->most) ?: COMPARE(b->seen, a->seen);
}

/* Libraries and child processes bring new sites for ever, so only some empty ones are remembered.
 */
static void follow_empty_sites(struct growth_tracker *tracker)
{
    g_autoptr(GPtrArray) empty = g_ptr_array_new();
    GHashTableIter trends;
    g_hash_table_iter_init(&trends, tracker->trends);
    for (struct trend *trend; g_hash_table_iter_next(&trends, (void **)&trend, NULL);) {
        if (trend->seen == tracker->moment)
            continue;
        follow(trend, tracker->seconds, false);
        g_ptr_array_add(empty, trend);
    }
    if (empty->len <= GROWTH_MAX_EMPTY_SITES)
        return;

    g_autoptr(GHashTable) sites = g_hash_table_new(NULL, NULL);
    g_ptr_array_sort(empty, compare_pasts);
    for (guint i = GROWTH_MAX_EMPTY_SITES; i < empty->len; i++)
        g_hash_table_add(sites, (void *)((struct trend *)empty->pdata[i])->growth.site);
    forget_samples(tracker, sites);
    for (guint i = GROWTH_MAX_EMPTY_SITES; i < empty->len; i++)
        g_hash_table_remove(tracker->trends, empty->pdata[i]);
}

GArray *growth_end(struct growth_tracker *tracker)
{
    GArray *news = g_array_new(FALSE, FALSE, sizeof(struct growth));
    FOR_EACH (struct trend, trend, tracker->counted) {
        const struct growth *growth = &trend->growth;
        struct growth_sample sample = {tracker->seconds, growth->pid, stack_ref(growth->site),
                                       trend->threads};
        g_array_append_val(tracker->samples, sample);
        follow(trend, tracker->seconds, tracker->moment == 0);
        if (trend->rises >= GROWTH_RISES && growth->to * 4 >= trend->told * 5) {
            g_array_append_val(news, *growth);
            trend->told = growth->to;
        }
        trend->most = MAX(trend->most, trend->threads);
        trend->threads = 0;
        trend->seen = tracker->moment;
    }
    follow_empty_sites(tracker);

    if (tracker->moment++ % tracker->stride == 0 && tracker->counted->len) {
        tracker->kept = tracker->samples->len;
        tracker->kept_moments++;
    }
    return news;
}

static int compare_gains(const void *left, const void *right)
{
    const struct growth *a = left, *b = right;
    return (a->to - a->from < b->to - b->from) - (a->to - a->from > b->to - b->from);
}

static bool is_ongoing(const struct growth_tracker *tracker, const struct trend *trend)
{
    return trend->rises >= GROWTH_RISES && tracker->seconds <= end_of_recency(trend);
}

GArray *growth_recent(const struct growth_tracker *tracker)
{
    GArray *growing = g_array_new(FALSE, FALSE, sizeof(struct growth));
    GHashTableIter trends;
    g_hash_table_iter_init(&trends, tracker->trends);
    for (struct trend *trend; g_hash_table_iter_next(&trends, (void **)&trend, NULL);)
        if (is_ongoing(tracker, trend))
            g_array_append_val(growing, trend->growth);
        else if (trend->receded.receded && tracker->seconds <= trend->recent_until)
            g_array_append_val(growing, trend->receded);
    g_array_sort(growing, compare_gains);
    return growing;
}

void growth_mark(const struct growth_tracker *tracker, struct process_report *process)
{
    bool any = false;
    FOR_EACH (const struct trend, trend, tracker->counted)
        any |= trend->growth.pid == process->pid && is_ongoing(tracker, trend);
    FOR_EACH (struct finding, finding, process->findings) {
        const struct trend *trend =
            any && !finding->suppressed ? find_trend(tracker, process->pid, finding) : NULL;
        finding->growing = trend && is_ongoing(tracker, trend);
    }
}
