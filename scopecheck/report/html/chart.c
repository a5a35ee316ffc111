/* Live threads over time, one line for each creation site. */
#include "report/common/escape.h"
#include "report/common/frames.h"
#include "report/html/parts.h"

enum { WIDTH = 1100, HEIGHT = 240, LEFT = 52, RIGHT = 24, TOP = 10, BOTTOM = 26, GAP = 8 };
enum { SERIES_SHOWN = 7, MAX_POINTS = 500, TICKS = 5, MILLISECONDS = 1000 };

struct series {
    const struct stack *site;
    guint *threads; /* at each check */
    guint peak;
};

static void series_free(void *pointer)
{
    struct series *series = pointer;
    stack_unref(series->site);
    g_free(series->threads);
    g_free(series);
}

static int compare_peaks(const void *left, const void *right)
{
    return COMPARE((*(const struct series *const *)right)->peak,
                   (*(const struct series *const *)left)->peak);
}

static const struct growth_sample *entry_at(const GArray *samples, guint index)
{
    return &g_array_index(samples, struct growth_sample, index);
}

/* The moments to draw: every check, or an even choice of them that keeps the last. */
static GArray *choose_times(const GArray *samples)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 0; i < samples->len; i++)
        if (i == 0 || entry_at(samples, i)->seconds != entry_at(samples, i - 1)->seconds)
            g_array_append_vals(all, &entry_at(samples, i)->seconds, 1);
    if (all->len <= MAX_POINTS)
        return g_steal_pointer(&all);

    GArray *times = g_array_new(FALSE, FALSE, sizeof(double));
    for (size_t i = 0; i < MAX_POINTS; i++)
        g_array_append_vals(times,
                            &g_array_index(all, double, i *(all->len - 1) / (MAX_POINTS - 1)), 1);
    return times;
}

/* Largest first, summed over processes. A site that is missing from a check had no threads. */
static GPtrArray *collect_series(const GArray *samples, const GArray *times)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(series_free);
    g_autoptr(GHashTable) by_site = g_hash_table_new(stack_hash, stack_reads_same);
    for (guint i = 0, point = 0; i < samples->len; i++) {
        const struct growth_sample *entry = entry_at(samples, i);
        while (point + 1 < times->len && g_array_index(times, double, point) < entry->seconds)
            point++;
        if (g_array_index(times, double, point) != entry->seconds)
            continue;

        const struct stack *site = stack_site(entry->site);
        struct series *series = g_hash_table_lookup(by_site, site);
        if (!series) {
            series = g_new(struct series, 1);
            *series =
                (struct series){.site = stack_ref(site), .threads = g_new0(guint, times->len)};
            g_hash_table_insert(by_site, (void *)site, series);
            g_ptr_array_add(all, series);
        }
        stack_unref(site);
        series->threads[point] += (guint)entry->threads;
        series->peak = MAX(series->peak, series->threads[point]);
    }
    g_ptr_array_sort(all, compare_peaks);
    return all;
}

/* Adds the series that get no line of their own to the first of them. Returns how many they were.
 */
static guint merge_rest(GPtrArray *all, guint points)
{
    if (all->len <= SERIES_SHOWN + 1)
        return 0;
    guint merged = all->len - SERIES_SHOWN;
    struct series *rest = all->pdata[SERIES_SHOWN];
    for (guint point = 0; point < points; point++) {
        for (guint i = SERIES_SHOWN + 1; i < all->len; i++)
            rest->threads[point] += ((const struct series *)all->pdata[i])->threads[point];
        rest->peak = MAX(rest->peak, rest->threads[point]);
    }
    g_ptr_array_set_size(all, SERIES_SHOWN + 1);
    return merged;
}

/* 1, 2 or 5 times a power of ten, so that TICKS steps cover `range`. */
static guint64 tick_step(guint64 range)
{
    static const guint64 factors[] = {1, 2, 5};
    for (guint64 power = 1;; power *= 10)
        for (size_t i = 0; i < G_N_ELEMENTS(factors); i++)
            if (power * factors[i] * TICKS >= range)
                return power * factors[i];
}

struct axes {
    double seconds, threads; /* at the far end of each */
};

static int x_of(const struct axes *axes, double seconds)
{
    return LEFT + (int)(seconds / axes->seconds * (WIDTH - LEFT - RIGHT));
}

static int y_of(const struct axes *axes, double threads)
{
    return HEIGHT - BOTTOM - (int)(threads / axes->threads * (HEIGHT - TOP - BOTTOM));
}

static struct axes draw_axes(GString *out, double seconds, guint peak)
{
    guint step = (guint)tick_step(peak), steps = MAX((peak + step - 1) / step, 1);
    struct axes axes = {seconds, (double)steps * step};
    for (guint i = 0; i <= steps; i++) {
        int y = y_of(&axes, (double)i * step);
        markup_printf(out, "<path class=grid d='M%d %dH%d'/><text class=y x=%d y=%d>%u</text>",
                      LEFT, y, WIDTH - RIGHT, LEFT - GAP, y, i * step);
    }
    guint64 range = (guint64)(seconds * MILLISECONDS), interval = tick_step(range / 2);
    for (guint64 tick = 0; tick <= range; tick += interval)
        g_string_append_printf(out, "<text class=x x=%d y=%d>%g s</text>",
                               x_of(&axes, (double)tick / MILLISECONDS), HEIGHT - GAP,
                               (double)tick / MILLISECONDS);
    return axes;
}

static void add_legend(GString *out, const GPtrArray *all, guint points, guint merged)
{
    g_string_append(out, "<ul class=legend>");
    for (guint i = 0; i < all->len; i++) {
        const struct series *series = all->pdata[i];
        markup_printf(out, "<li class=s%u><span class=change>%u &rarr; %u</span> ", i,
                      series->threads[0], series->threads[points - 1]);
        g_autofree char *site = site_phrase(series->site);
        if (merged && i == SERIES_SHOWN)
            markup_printf(out, "%u other sites", merged);
        else
            markup_printf(out, "%s", site);
    }
    g_string_append(out, "</ul>");
}

void html_chart(GString *out, const GArray *samples)
{
    g_autoptr(GArray) times = choose_times(samples);
    if (times->len < 2)
        return;
    g_autoptr(GPtrArray) all = collect_series(samples, times);
    guint merged = merge_rest(all, times->len), peak = 0;
    for (guint i = 0; i < all->len; i++)
        peak = MAX(peak, ((const struct series *)all->pdata[i])->peak);

    markup_printf(out,
                  "<section><h3>Live threads by creation site</h3><div class=panel>"
                  "<svg class=chart viewBox='0 0 %d %d' role=img aria-label='Threads over time'>",
                  WIDTH, HEIGHT);
    struct axes axes = draw_axes(out, g_array_index(times, double, times->len - 1), peak);
    for (guint i = all->len; i-- > 0;) {
        const struct series *series = all->pdata[i];
        markup_printf(out, "<polyline class=s%u points='", i);
        for (guint point = 0; point < times->len; point++)
            markup_printf(out, "%d,%d ", x_of(&axes, g_array_index(times, double, point)),
                          y_of(&axes, series->threads[point]));
        g_string_append(out, "'/>");
    }
    g_string_append(out, "</svg>");
    add_legend(out, all, times->len, merged);
    g_string_append(out, "</div></section>\n");
}
