#include "report/common/frames.h"

#include <string.h>

const char *frame_function(const struct frame *frame)
{
    return frame->function ?: "??";
}

static char *address_in(const char *module, uint64_t offset)
{
    return g_strdup_printf("%s%s0x%" G_GINT64_MODIFIER "x", module ?: "", module ? "+" : "",
                           offset);
}

char *frame_location(const struct frame *frame)
{
    if (frame->file && frame->line)
        return g_strdup_printf("%s:%d", path_shown(frame->file), frame->line);
    return address_in(path_shown(frame->module), frame->offset);
}

char *frame_label(const struct frame *frame)
{
    return g_strdup(frame->function)
               ?: address_in(frame->module ? basename(frame->module) : NULL, frame->offset);
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; text && *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}

/* Higher for a frame that is more surely the user's. */
static int ownness(const struct frame *frame)
{
    static const char *const system_modules[] = {"/usr/lib/", "/usr/lib64/", "/lib/",
                                                 "/lib64/",   "[vdso]",      NULL};
    static const char *const system_files[] = {"/usr/include/", "/usr/lib/", "/usr/local/include/",
                                               "/rustc/", NULL};
    static const char *const system_functions[] = {
        "std::", "core::", "alloc::", "<std::", "<core::", "<alloc::", "__gthread", NULL};
    const char *file = path_shown(frame->file);
    if (!frame->module)
        return 0;
    if (starts_with_any(frame->module, system_modules) ||
        g_str_has_prefix(basename(frame->module), "libscope.so"))
        return 1;
    if (starts_with_any(file, system_files) || starts_with_any(frame->function, system_functions) ||
        (file && strstr(file, ".cargo/registry/")))
        return 2;
    return file ? 4 : 3;
}

static const struct frame *most_own(const struct stack *stack, bool outermost)
{
    const struct frame *best = NULL;
    int best_ownness = -1;
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[outermost ? stack->count - 1 - i : i];
        int own = ownness(frame);
        if (own > best_ownness) {
            best = frame;
            best_ownness = own;
        }
    }
    return best;
}

const struct frame *stack_innermost_own(const struct stack *stack)
{
    return most_own(stack, false);
}

const struct frame *stack_outermost_own(const struct stack *stack)
{
    return most_own(stack, true);
}

const struct frame *finding_frame(const struct finding *finding)
{
    const struct frame *waits = stack_innermost_own(finding->stack);
    const struct frame *created = stack_innermost_own(finding->created);
    if (!waits || !created)
        return waits ?: created;
    int lead = ownness(waits) - ownness(created);
    return lead > 0 || (lead == 0 && finding->blocked) ? waits : created;
}

const struct stack *stack_site(const struct stack *created)
{
    const struct frame *own = stack_innermost_own(created);
    size_t count = own ? MIN(2, created->frames + created->count - own) : 0;
    return stack_new(own, count, false);
}

char *site_phrase(const struct stack *site)
{
    GString *phrase = g_string_new(site->count ? NULL : "an unknown site");
    for (size_t i = 0; i < site->count; i++) {
        g_autofree char *location = frame_location(&site->frames[i]);
        g_string_append_printf(phrase, "%s%s (%s)", i ? " in " : "",
                               frame_function(&site->frames[i]), location);
    }
    return g_string_free(phrase, FALSE);
}
