#include "fuzz/exercise.h"

#include "base/each.h"
#include "monitor/directories.h"
#include "report/report.h"

#include <jansson.h>
#include <string.h>

static void write_reports(const struct report *report)
{
    static char *intact;
    struct text_style style = {.verbosity = 1, .gen_suppressions = true, .num_callers = 16};
    g_autoptr(GString) out = g_string_new(NULL);
    report_text(out, report, &style);
    /* Most patches change nothing, and the other writers take longer than the analysis. */
    if (g_strcmp0(out->str, intact) == 0)
        return;
    intact = intact ?: g_strdup(out->str);
    directories_find();

    report_json(g_string_truncate(out, 0), report);
    json_t *parsed = json_loadb(out->str, out->len, JSON_DECODE_INT_AS_REAL, NULL);
    g_assert_nonnull(parsed);
    json_decref(parsed);

    g_string_truncate(out, 0);
    for (style.debug = 0; style.debug <= 2; style.debug++)
        report_text(out, report, &style);
    report_sarif(out, report);
    report_html(out, report);
    g_assert_true(g_utf8_validate_len(out->str, out->len, NULL));
    g_assert_null(strchr(out->str, '\033'));
    report_pprof(out, report);
}

static const char *no_kernel_words(const struct snapshot *snapshot G_GNUC_UNUSED,
                                   GArray *words G_GNUC_UNUSED)
{
    return NULL;
}

unsigned exercise_analysis(struct snapshot *snapshot)
{
    snapshot->kernel_words = no_kernel_words; /* so that nothing keeps the proof from the heap */
    struct question question = {.occasion = OCCASION_TIMEOUT, .ending = ENDING_PROCESS};
    struct process_report *process = analysis_finish(analysis_new(snapshot, &question));
    unsigned reasons = 0;
    FOR_EACH (const struct finding, finding, process->findings) {
        g_assert_true((finding->verdict == VERDICT_LEAKED) == (finding->reason != REASON_NONE));
        reasons |= 1U << finding->reason;
    }

    struct report *report = report_new();
    g_ptr_array_add(report->processes, process);
    write_reports(report);
    report_free(report);
    return reasons;
}
