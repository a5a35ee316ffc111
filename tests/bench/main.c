/* Usage: bench GLOB ROWS-FILE...
 * Measures the rows whose names match, and prints one table of ratios beside their targets. */
#include "row.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define LINE "%-*s %13s  %-14s %13s %8s  %s\n"

static const char *const state_names[] = {
    [STATE_MISSING] = "skipped",
    [STATE_HUNG] = "hangs",
    [STATE_FAILED] = "FAILED",
    [STATE_OTHER_WORK] = "WRONG WORK",
};

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double quantile(GArray *figures, double fraction)
{
    g_autoptr(GArray) sorted = g_array_copy(figures);
    g_array_sort(sorted, compare_doubles);
    return g_array_index(sorted, double, (guint)(fraction * (sorted->len - 1) + 0.5));
}

static char *describe_figure(const struct row *row, const struct contender *contender)
{
    if (contender->state != STATE_MEASURED)
        return g_strdup(state_names[contender->state]);
    double median = quantile(contender->figures, 0.5);
    return g_strdup_printf("%.*f %s", median < 10 ? 2 : median < 100, median, row->unit);
}

static char *judge(GArray *rounds, double result, double target)
{
    if (!target)
        return g_strdup("");
    /* The low end of the median's 95% confidence interval, by the sign test. */
    double lowest = quantile(rounds, fmax(0, 0.5 - 1 / sqrt(rounds->len)));
    const char *verdict = result <= target ? "met" : lowest <= target ? "noise" : "MISSED";
    return g_strdup_printf("<= %-5g %s", target, verdict);
}

static void print_comparison(const struct row *row, const struct contender *peer, int width,
                             bool first)
{
    const struct contender *ours = row->contenders->pdata[0];
    g_autofree char *our_figure = describe_figure(row, ours);
    g_autofree char *peer_figure = peer == ours ? g_strdup("") : describe_figure(row, peer);
    g_autofree char *target = NULL;
    char ratio[16] = "";
    if (ours->state == STATE_MEASURED && peer->state == STATE_MEASURED) {
        g_autoptr(GArray) rounds = g_array_copy(ours->figures);
        double result = quantile(ours->figures, 0.5);
        if (peer != ours) {
            for (guint i = 0; i < rounds->len; i++)
                g_array_index(rounds, double, i) /= g_array_index(peer->figures, double, i);
            result /= quantile(peer->figures, 0.5);
            g_snprintf(ratio, sizeof ratio, "%.3f", result);
        }
        target = judge(rounds, result, peer->target);
    }
    printf(LINE, width, first ? row->name : "", first ? our_figure : "",
           peer == ours ? "" : peer->name, peer_figure, ratio, target ? target : "");
}

/* Returns whether the row's figures can be trusted. */
static bool print_row(const struct row *row, int width)
{
    bool sound = true, first = true;
    for (guint i = 0; i < row->contenders->len; i++) {
        const struct contender *contender = row->contenders->pdata[i];
        if (i > 0 || contender->target || row->contenders->len == 1) {
            print_comparison(row, contender, width, first);
            first = false;
        }
        bool excused =
            i > 0 && (contender->state == STATE_MISSING || contender->state == STATE_HUNG);
        sound &= contender->state == STATE_MEASURED || excused;
    }
    return sound;
}

int main(int argc, char **argv)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (int i = 2; i < argc; i++) {
        g_autoptr(GError) error = NULL;
        if (!rows_load(rows, argv[i], argv[1], &error)) {
            g_printerr("bench: %s: %s\n", argv[i], error->message);
            return EXIT_FAILURE;
        }
    }
    if (rows->len == 0) {
        g_printerr("bench: no row matches\nUsage: bench GLOB ROWS-FILE...\n");
        return EXIT_FAILURE;
    }

    int width = 0;
    for (guint i = 0; i < rows->len; i++)
        width = MAX(width, (int)strlen(((struct row *)rows->pdata[i])->name));
    printf(LINE, width, "", "ours", "peer", "", "ratio", "target");
    bool sound = true;
    for (guint i = 0; i < rows->len; i++) {
        (void)fflush(stdout);
        row_measure(rows->pdata[i]);
        sound &= print_row(rows->pdata[i], width);
    }
    return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
