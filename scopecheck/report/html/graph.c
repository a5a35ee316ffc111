/* Draws each knot: its core in a column, and the threads stuck behind it to the left. */
#include "report/common/escape.h"
#include "report/common/frames.h"
#include "report/common/phrases.h"
#include "report/html/knots.h"

enum { BOX_WIDTH = 200, BOX_HEIGHT = 46, ROW = 86, COLUMN = 250, PAD = 10, LOOP = 26, HEAD = 7 };
enum { TITLE_BASE = 19, DETAIL_BASE = 36, LABEL_CHARACTERS = 25, EDGE_CHARACTERS = 22 };
enum { KNOTS_SHOWN = 6, CORE_SHOWN = 6, QUEUES_SHOWN = 4 };

/* SVG neither wraps nor clips text. */
static char *shorten(const char *text, glong characters)
{
    g_autofree char *shown = escape(text, ESCAPE_CONTROLS);
    if (g_utf8_strlen(shown, -1) <= characters)
        return g_steal_pointer(&shown);
    *g_utf8_offset_to_pointer(shown, characters - 1) = '\0';
    return g_strconcat(shown, "…", NULL);
}

static void draw_box(GString *out, const char *kind, int x, int row, const char *title,
                     const char *detail)
{
    g_autofree char *short_title = shorten(title, LABEL_CHARACTERS);
    g_autofree char *short_detail = shorten(detail, LABEL_CHARACTERS);
    markup_printf(out,
                  "<g class='node %s' transform='translate(%d %d)'><title>%s: %s</title>"
                  "<rect width=%d height=%d rx='7'/><text x=%d y=%d>%s</text>"
                  "<text class=dim x=%d y=%d>%s</text></g>",
                  kind, x, row * ROW, title, detail, BOX_WIDTH, BOX_HEIGHT, PAD, TITLE_BASE,
                  short_title, PAD, DETAIL_BASE, short_detail);
}

static void draw_threads(GString *out, const struct section *section, const char *kind, int x,
                         int row, const struct finding *finding, guint count)
{
    const struct frame *frame = stack_innermost_own(finding->stack);
    g_autofree char *title =
        count > 1 ? g_strdup_printf("%u threads", count) : phrase_thread(section->process, finding);
    markup_printf(out, "<a href='#" GROUP_ANCHOR "'>", section->index,
                  section_group(section, finding));
    g_autofree char *label = frame ? frame_label(frame) : NULL;
    draw_box(out, kind, x, row, title, label ?: finding->wait);
    g_string_append(out, "</a>");
}

static void draw_head(GString *out, int x, int y, int degrees)
{
    markup_printf(out,
                  "<path class=head transform='translate(%d %d) rotate(%d)' d='M0 0l-%d -4v8z'/>",
                  x, y, degrees, HEAD);
}

/* The arrow out of a box of the core: down to the next one, or round to the top. */
static void draw_wait(GString *out, int x, int row, const struct finding *finding, bool back)
{
    int start = x + LOOP, y = row * ROW + BOX_HEIGHT, end = (row + 1) * ROW;
    if (back) {
        markup_printf(out, "<path class=edge d='M%d %dV%dH%dV%dH%d'/>", start, y, end - PAD,
                      x + BOX_WIDTH + LOOP, BOX_HEIGHT / 2, x + BOX_WIDTH + HEAD);
        draw_head(out, x + BOX_WIDTH, BOX_HEIGHT / 2, 180);
    } else {
        markup_printf(out, "<path class=edge d='M%d %dV%d'/>", start, y, end - HEAD);
        draw_head(out, start, end, 90);
    }
    if (finding) {
        g_autofree char *label = shorten(finding->wait_on ?: finding->wait, EDGE_CHARACTERS);
        markup_printf(out, "<text x=%d y=%d>%s</text>", start + PAD, y + TITLE_BASE + 2, label);
    }
}

/* Returns the rows that it took. */
static int draw_core(GString *out, const struct section *section, const struct knot *knot, int x)
{
    int rows = (int)MIN(knot->core->len, CORE_SHOWN);
    bool gone = owner_is_gone(knot->core->pdata[0]);
    for (int row = 0; row < rows; row++) {
        const struct finding *finding = knot->core->pdata[row];
        if (row == rows - 1 && knot->core->len > CORE_SHOWN) {
            g_autofree char *title = g_strdup_printf("%u more threads", knot->core->len - row);
            draw_box(out, "ghost", x, row, title, "each waits for the next");
            finding = NULL;
        } else {
            draw_threads(out, section, "core", x, row, finding, 1);
        }
        if (knot->cycle || gone)
            draw_wait(out, x, row, finding, knot->cycle && row == rows - 1);
    }
    if (gone) {
        const struct finding *finding = knot->core->pdata[0];
        draw_box(out, "ghost", x, rows++, "its owner",
                 finding->reason == REASON_FORK ? "stayed in the parent" : "has exited");
    }
    return rows;
}

static int draw_queues(GString *out, const struct section *section, const struct knot *knot)
{
    int rows = (int)MIN(knot->queues->len, QUEUES_SHOWN);
    for (int row = 0; row < rows; row++) {
        struct queue queue = g_array_index(knot->queues, struct queue, row);
        if (row == rows - 1 && knot->queues->len > QUEUES_SHOWN) {
            for (guint i = QUEUES_SHOWN; i < knot->queues->len; i++)
                queue.threads += g_array_index(knot->queues, struct queue, i).threads;
            g_autofree char *title = g_strdup_printf("%u more threads", queue.threads);
            draw_box(out, "ghost", 0, row, title, "are stuck behind these");
            continue;
        }
        int from = row * ROW + BOX_HEIGHT / 2, middle = (BOX_WIDTH + COLUMN) / 2;
        int to = (int)MIN(queue.target, CORE_SHOWN - 1) * ROW + BOX_HEIGHT / 2;
        draw_threads(out, section, "behind", 0, row, queue.first, queue.threads);
        markup_printf(out, "<path class='edge%s' d='M%d %dC%d %d %d %d %d %d'/>",
                      queue.direct ? "" : " indirect", BOX_WIDTH, from, middle, from, middle - PAD,
                      to, COLUMN - HEAD, to);
        draw_head(out, COLUMN, to, 0);
    }
    return rows;
}

static void draw_knot(GString *out, const struct section *section, const struct knot *knot)
{
    g_autoptr(GString) drawing = g_string_new(NULL);
    int x = knot->queues->len ? COLUMN : 0;
    int core_rows = draw_core(drawing, section, knot, x);
    int queue_rows = draw_queues(drawing, section, knot);
    int width = x + BOX_WIDTH + LOOP + PAD;
    int height = MAX(core_rows, queue_rows) * ROW;
    if (!knot->cycle || queue_rows > core_rows)
        height -= ROW - BOX_HEIGHT - PAD;

    g_string_append(out, "<figure class=panel><figcaption>");
    if (knot->cycle)
        markup_printf(out, "Cycle of %u", knot->core->len);
    else
        g_string_append(out, owner_is_gone(knot->core->pdata[0]) ? "Abandoned lock"
                                                                 : "Stuck behind a leak");
    if (knot->alike)
        markup_printf(out, " <small>and %u more like it</small>", knot->alike);
    markup_printf(out, "</figcaption><svg class=graph width=%d viewBox='-2 -2 %d %d'>", width,
                  width, height);
    g_string_append_printf(out, "%s</svg></figure>", drawing->str);
}

void html_wait_graphs(GString *out, const struct section *section)
{
    g_autoptr(GPtrArray) knots = knots_of(section);
    if (!knots->len)
        return;
    g_string_append(out, "<h3>Who waits for whom");
    if (knots->len > KNOTS_SHOWN)
        markup_printf(out, " <small>the first %d of %u</small>", KNOTS_SHOWN, knots->len);
    g_string_append(out, "</h3><div class=knots>");
    for (guint i = 0; i < MIN(knots->len, KNOTS_SHOWN); i++)
        draw_knot(out, section, knots->pdata[i]);
    g_string_append(out, "</div>\n");
}
