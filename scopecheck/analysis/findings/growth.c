#include "analysis/findings/growth.h"

#include "base/each.h"
#include "report/frames.h"
#include "report/groups.h"

/* How many checks must each find a new peak. A pool that fills, or a burst of work, needs fewer. */
enum { RISES = 3 };

struct trend {
    const struct stack *identity;
    struct growth growth; /* from the last low to the peak */
    double since;         /* when it left that low */
    unsigned rises;
    size_t told;    /* the peak when it was last news */
    size_t threads; /* at this moment */
    size_t most;    /* that it has ever had */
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

struct census *census_new(GArray *entries)
{
    struct census *census = g_new0(struct census, 1);
    census->entries = entries;
    census->stride = 1;
    census->trends = g_hash_table_new_full(hash_trend, same_trend, free_trend, NULL);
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

/* An entry that is not kept moves behind those that are, where it is freed. */
static void move_forward(struct census_entry *entries, guint from, guint to)
{
    struct census_entry dropped = entries[to];
    entries[to] = entries[from];
    entries[from] = dropped;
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
            move_forward(entries, i, kept++);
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
static struct trend *trend_new(pid_t pid, const struct finding *finding)
{
    struct trend *trend = g_new0(struct trend, 1);
    const struct frame *routine = stack_outermost_own(finding->stack);
    trend->growth.pid = pid;
    if (finding->created->count || !routine) {
        trend->growth.site = stack_ref(finding->created);
        trend->identity = stack_site(finding->created);
    } else {
        struct frame function = {routine->function, routine->file, routine->module, .line = 0};
        trend->growth.site = stack_new(routine, 1, false);
        trend->identity = stack_new(routine->function ? &function : routine, 1, false);
    }
    return trend;
}

void census_count(struct census *census, const struct process_report *process)
{
    FOR_EACH (const struct finding, finding, process->findings) {
        if (finding->suppressed)
            continue;
        struct trend *fresh = trend_new(process->pid, finding);
        struct trend *trend = g_hash_table_lookup(census->trends, fresh);
        if (trend) {
            free_trend(fresh);
        } else {
            /* A copy of its own, by which its entries are known. */
            const struct stack *site = fresh->growth.site;
            fresh->growth.site = stack_new(site->frames, site->count, site->cut);
            stack_unref(site);
            fresh->since = census->earlier_seconds;
            g_hash_table_add(census->trends, trend = fresh);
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

/* Takes the entries of `sites`, a set of their stacks, out of the history. */
static void forget_entries(struct census *census, GHashTable *sites)
{
    struct census_entry *entries = (struct census_entry *)census->entries->data;
    guint left = 0, kept = 0;
    for (guint i = 0; i < census->entries->len; i++) {
        if (entries[i].site->count && g_hash_table_contains(sites, entries[i].site))
            continue;
        kept += i < census->kept;
        move_forward(entries, i, left++);
    }
    census->kept = kept;
    g_array_set_size(census->entries, left);
}

/* The largest first, and of equals the latest. */
static int compare_pasts(const void *left, const void *right)
{
    const struct trend *a = *(struct trend *const *)left, *b = *(struct trend *const *)right;
    return COMPARE(b->most, a->most) ?: COMPARE(b->seen, a->seen);
}

/* Libraries and child processes bring new sites for ever, so only some empty ones are remembered.
 */
static void follow_empty_sites(struct census *census)
{
    g_autoptr(GPtrArray) empty = g_ptr_array_new();
    GHashTableIter trends;
    g_hash_table_iter_init(&trends, census->trends);
    for (struct trend *trend; g_hash_table_iter_next(&trends, (void **)&trend, NULL);) {
        if (trend->seen == census->moment)
            continue;
        follow(trend, census->seconds, false);
        g_ptr_array_add(empty, trend);
    }
    if (empty->len <= CENSUS_MAX_EMPTY_SITES)
        return;

    g_autoptr(GHashTable) sites = g_hash_table_new(NULL, NULL);
    g_ptr_array_sort(empty, compare_pasts);
    for (guint i = CENSUS_MAX_EMPTY_SITES; i < empty->len; i++)
        g_hash_table_add(sites, (void *)((struct trend *)empty->pdata[i])->growth.site);
    forget_entries(census, sites);
    for (guint i = CENSUS_MAX_EMPTY_SITES; i < empty->len; i++)
        g_hash_table_remove(census->trends, empty->pdata[i]);
}

GArray *census_end(struct census *census)
{
    GArray *news = g_array_new(FALSE, FALSE, sizeof(struct growth));
    FOR_EACH (struct trend, trend, census->counted) {
        const struct growth *growth = &trend->growth;
        struct census_entry entry = {census->seconds, growth->pid, stack_ref(growth->site),
                                     trend->threads};
        g_array_append_val(census->entries, entry);
        follow(trend, census->seconds, census->moment == 0);
        if (trend->rises >= RISES && growth->to * 4 >= trend->told * 5) {
            g_array_append_val(news, *growth);
            trend->told = growth->to;
        }
        trend->most = MAX(trend->most, trend->threads);
        trend->threads = 0;
        trend->seen = census->moment;
    }
    follow_empty_sites(census);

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
