#include "report/traceback.h"

#include "report/common/escape.h"
#include "report/common/frames.h"

void traceback_origin(GString *out, const char *intro, const struct stack *stack, uint64_t creator,
                      const struct text_style *style)
{
    size_t shown = MIN(stack->count, style->num_callers ?: SIZE_MAX);
    for (size_t i = 0; i < shown; i++) {
        const struct frame *frame = &stack->frames[i];
        if (i == 0 && intro) {
            escape_printf(out, ESCAPE_CONTROLS, "%s %s", intro, frame_function(frame));
            if (creator)
                g_string_append_printf(out, " in thread %" G_GUINT64_FORMAT, creator);
        } else {
            escape_printf(out, ESCAPE_CONTROLS, "%s()", frame_function(frame));
        }
        g_string_append(out, "\n\t");
        g_autofree char *location = frame_location(frame);
        escape_append(out, location, ESCAPE_CONTROLS);
        g_string_append_c(out, '\n');
    }
    if (stack->cut)
        g_string_append(out, "...additional frames elided...\n");
    else if (shown < stack->count)
        g_string_append_printf(out, "...%zu frame%s elided...\n", stack->count - shown,
                               stack->count - shown == 1 ? "" : "s");
}

void traceback_stack(GString *out, const struct stack *stack, const struct text_style *style)
{
    traceback_origin(out, NULL, stack, 0, style);
}
