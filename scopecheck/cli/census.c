#include "cli/census.h"

#include "report/frames.h"
#include "target/each.h"

/* How many checks must each find a new peak. A pool that fills, or a burst of work, needs fewer. */
enum { RISES = 3 };

struct trend {
    const struct stack *identity;
    struct growth growth; /* from the last low to the peak */
    double since;         /* when it left that low */
    unsigned rises;
    size_t told;    /* the peak when it was last news */
    size_t threads; /* at this moment */
    guint64 seen;   /* the last moment at which it had any */
};

struct census {
    GArray *entries;
    guint kept, kept_moments; /* the leading entries; the rest give way to the next moment's */
    guint64 moment, stride;   /* a moment is kept if it is a multiple of the stride */
    double seconds, earlier_seconds;
    GHashTable *trends; /* struct trend, as a set */
    GPtrArray *counted; /* those of this moment, in order of first thread */
};

static guint hash_trend(const void *key)
{
    const struct trend *trend = key;
    return g_direct_hash(trend->identity) + (guint)trend->growth.pid;
}

static gboolean same_trend(const void *left, const void *right)
{
    const struct trend *a = left, *b = right;
    return a->identity == b->identity && a->growth.pid == b->growth.pid;
}

struct census *census_new(GArray *entries)
{
    struct census *census = g_new0(struct census, 1);
    census->entries = entries;
    census->stride = 1;
    census->trends = g_hash_table_new_full(hash_trend, same_trend, g_free, NULL);
    census->counted = g_ptr_array_new();
    return census;
}

void census_free(struct census *census)
{
    if (!census)
        return;
    g_hash_table_unref(census->trends);
    g_ptr_array_unref(census->counted);
    g_free(census);
}

/* Drops every other moment, and keeps half as many from now on. */
static void thin(struct census *census)
{
    struct census_entry *entries = (struct census_entry *)census->entries->data;
    guint kept = 0, moments = 0;
    double seconds = -1;
    for (guint i = 0; i < census->kept; i++) {
        moments += entries[i].seconds != seconds;
        seconds = entries[i].seconds;
        if (moments % 2)
            entries[kept++] = entries[i];
    }
    census->kept = kept;
    census->kept_moments = (moments + 1) / 2;
    census->stride *= 2;
}

void census_begin(struct census *census, double seconds)
{
    if (census->kept_moments >= CENSUS_MAX_MOMENTS ||
        (census->kept >= CENSUS_MAX_ENTRIES && census->kept_moments > 1))
        thin(census);
    g_array_set_size(census->entries, census->kept);
    g_ptr_array_set_size(census->counted, 0);
    census->earlier_seconds = census->seconds;
    census->seconds = seconds;
}

/* Without a creation stack the start routine stands in, at whichever of its lines the thread is. */
static struct trend trend_of(pid_t pid, const struct finding *finding)
{
    const struct frame *routine = stack_outermost_own(finding->stack);
    const struct stack *site = finding->created, *identity = stack_site(site);
    if (!site->count && routine) {
        site = identity = stack_intern(routine, 1, false);
        struct frame function = {routine->function, routine->file, routine->module, .line = 0};
        if (routine->function)
            identity = stack_intern(&function, 1, false);
    }
    return (struct trend){.identity = identity, .growth = {.pid = pid, .site = site}};
}

void census_count(struct census *census, const struct process_report *process)
{
    FOR_EACH (const struct finding, finding, process->findings) {
        if (finding->suppressed)
            continue;
        struct trend key = trend_of(process->pid, finding);
        struct trend *trend = g_hash_table_lookup(census->trends, &key);
        if (!trend) {
            key.since = census->earlier_seconds;
            g_hash_table_add(census->trends, trend = g_memdup2(&key, sizeof key));
        }
        if (!trend->threads++)
            g_ptr_array_add(census->counted, trend);
    }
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
        growth->from = growth->to = trend->threads;
        trend->since = seconds;
        trend->rises = 0;
    }
}

/* A site without threads is forgotten, unless it would then be news again at its old peak. */
static gboolean follow_absent(void *key, G_GNUC_UNUSED void *value, void *data)
{
    struct trend *trend = key;
    const struct census *census = data;
    if (trend->seen == census->moment)
        return FALSE;
    follow(trend, census->seconds, false);
    return !trend->told;
}

GArray *census_end(struct census *census)
{
    GArray *news = g_array_new(FALSE, FALSE, sizeof(struct growth));
    FOR_EACH (struct trend, trend, census->counted) {
        const struct growth *growth = &trend->growth;
        struct census_entry entry = {census->seconds, growth->pid, growth->site, trend->threads};
        g_array_append_val(census->entries, entry);
        follow(trend, census->seconds, census->moment == 0);
        if (trend->rises >= RISES && growth->to * 4 >= trend->told * 5) {
            g_array_append_val(news, *growth);
            trend->told = growth->to;
        }
        trend->threads = 0;
        trend->seen = census->moment;
    }
    g_hash_table_foreach_remove(census->trends, follow_absent, census);

    if (census->moment++ % census->stride == 0 && census->counted->len) {
        census->kept = census->entries->len;
        census->kept_moments++;
    }
    return news;
}

static int compare_gains(const void *left, const void *right)
{
    const struct growth *a = left, *b = right;
    return (a->to - a->from < b->to - b->from) - (a->to - a->from > b->to - b->from);
}

GArray *census_growing(const struct census *census)
{
    GArray *growing = g_array_new(FALSE, FALSE, sizeof(struct growth));
    FOR_EACH (const struct trend, trend, census->counted)
        if (trend->rises >= RISES && census->seconds - trend->since <= 2 * trend->growth.seconds)
            g_array_append_val(growing, trend->growth);
    g_array_sort(growing, compare_gains);
    return growing;
}
