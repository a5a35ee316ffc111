#include "report/go.h"

#include "report/common/escape.h"
#include "report/common/frames.h"
#include "report/common/phrases.h"
#include "report/traceback.h"

enum { TAB_WIDTH = 8 };
enum { COLUMN_ADDRESS, COLUMN_FUNCTION, COLUMN_LOCATION, COLUMNS };

static void add_notes(GString *out, const struct process_report *process,
                      const struct text_style *style)
{
    for (guint i = 0; style->verbosity >= 0 && i < process->notes->len; i++) {
        escape_printf(out, ESCAPE_CONTROLS, "# note: %s", (const char *)process->notes->pdata[i]);
        g_string_append_c(out, '\n');
    }
}

static void add_label(GString *out, const char *key, const char *value)
{
    g_autofree char *shown = escape(value, ESCAPE_CONTROLS);
    g_autoptr(GString) quoted = g_string_new(shown);
    g_string_replace(quoted, "\\", "\\\\", 0);
    g_string_replace(quoted, "\"", "\\\"", 0);
    g_string_append_printf(out, "%s\"%s\":\"%s\"", out->str[out->len - 1] == '{' ? "" : ", ", key,
                           quoted->str);
}

static void add_cells(GPtrArray *cells, const struct stack *stack, const struct text_style *style)
{
    for (size_t i = 0; i < MIN(stack->count, style->num_callers ?: SIZE_MAX); i++) {
        const struct frame *frame = &stack->frames[i];
        g_ptr_array_add(cells, g_strdup_printf("0x%" G_GINT64_MODIFIER "x", frame->offset));
        g_ptr_array_add(cells, escape(frame_function(frame), ESCAPE_CONTROLS));
        g_autofree char *location = frame_location(frame);
        g_ptr_array_add(cells, escape(location, ESCAPE_CONTROLS));
    }
}

/* Columns are lined up with tabs, as Go's tabwriter does it. */
static void add_table(GString *out, const GPtrArray *cells)
{
    glong stops[COLUMNS] = {0};
    for (guint i = 0; i < cells->len; i++)
        stops[i % COLUMNS] =
            MAX(stops[i % COLUMNS], g_utf8_strlen(cells->pdata[i], -1) / TAB_WIDTH);
    for (guint i = 0; i < cells->len; i++) {
        guint column = i % COLUMNS;
        g_string_append(out, column == COLUMN_ADDRESS ? "#\t" : "");
        g_string_append(out, cells->pdata[i]);
        if (column == COLUMN_LOCATION)
            g_string_append_c(out, '\n');
        else
            for (glong at = g_utf8_strlen(cells->pdata[i], -1) / TAB_WIDTH; at <= stops[column];
                 at++)
                g_string_append_c(out, '\t');
    }
}

static void add_record(GString *out, const struct group *group, const char *process,
                       const struct text_style *style)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    add_cells(cells, group->first->stack, style);
    add_cells(cells, group->first->created, style);

    /* Go's readers want at least one address. */
    g_string_append_printf(out, "%u @%s", group->members->len, cells->len ? "" : " 0x0");
    for (guint i = 0; i < cells->len; i += COLUMNS)
        g_string_append_printf(out, " %s", (const char *)cells->pdata[i]);
    g_string_append(out, "\n# labels: {");
    if (process)
        add_label(out, "process", process);
    if (group->first->reason != REASON_NONE)
        add_label(out, "reason", reason_name(group->first->reason));
    add_label(out, "verdict", verdict_name(group->first->verdict));
    add_label(out, "wait", group->first->wait);
    g_string_append(out, "}\n");
    add_table(out, cells);
    g_string_append_c(out, '\n');
}

/* NULL when there is only one, which then goes without saying. */
static char *process_title(const struct report *report, const struct process_report *process)
{
    if (report->processes->len == 1)
        return NULL;
    return g_strdup_printf("%s, pid %d", process_name(process), process->pid);
}

void go_profile(GString *out, const struct report *report, const struct text_style *style)
{
    size_t total = 0;
    for (guint p = 0; p < report->processes->len; p++)
        total += process_faults(report->processes->pdata[p]);
    g_string_append_printf(out, "threadleak profile: total %zu\n", total);

    for (guint p = 0; p < report->processes->len; p++) {
        const struct process_report *process = report->processes->pdata[p];
        g_autofree char *title = process_title(report, process);
        g_autoptr(GPtrArray) groups = groups_of(process);
        g_ptr_array_sort(groups, compare_size);
        for (guint g = 0; g < groups->len; g++) {
            const struct group *group = groups->pdata[g];
            if (finding_is_fault(group->first))
                add_record(out, group, title, style);
        }
        add_notes(out, process, style);
    }
}

static void add_thread(GString *out, const struct process_report *process,
                       const struct finding *finding, const struct text_style *style)
{
    g_autofree char *who = phrase_thread(process, finding);
    g_autofree char *state = phrase_state(finding);
    escape_printf(out, ESCAPE_CONTROLS, "%s [%s]:", who, state);
    g_string_append_c(out, '\n');
    traceback_stack(out, finding->stack, style);

    /* Go names one frame, the go statement's. Ours is the call in the user's code. */
    const struct frame *creator = stack_innermost_own(finding->created);
    if (creator) {
        const struct stack *origin = stack_new(creator, 1, false);
        traceback_origin(out, "created by", origin, finding->creator, style);
        stack_unref(origin);
    }
    g_string_append_c(out, '\n');
}

void go_dump(GString *out, const struct report *report, const struct text_style *style)
{
    for (guint p = 0; p < report->processes->len; p++) {
        const struct process_report *process = report->processes->pdata[p];
        g_autofree char *title = process_title(report, process);
        if (title && process->findings->len) {
            escape_printf(out, ESCAPE_CONTROLS, "# %s", title);
            g_string_append_c(out, '\n');
        }

        g_autoptr(GPtrArray) threads = g_ptr_array_new();
        g_ptr_array_extend(threads, process->findings, NULL, NULL);
        g_ptr_array_sort(threads, compare_creation);
        for (guint t = 0; t < threads->len; t++)
            add_thread(out, process, threads->pdata[t], style);
        add_notes(out, process, style);
    }
}
