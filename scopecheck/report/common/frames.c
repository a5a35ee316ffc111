#include "report/common/frames.h"

#include "analysis/frames/layers.h"
#include "target/symbols/short_name.h"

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

char *frame_short_name(const struct frame *frame)
{
    return frame->language ? g_strdup(frame_function(frame)) : short_name(frame_function(frame));
}

char *frame_label(const struct frame *frame)
{
    return frame->function ? frame_short_name(frame) : frame_full_label(frame);
}

char *frame_full_label(const struct frame *frame)
{
    return g_strdup(frame->function)
               ?: address_in(frame->module ? basename(frame->module) : NULL, frame->offset);
}

/* Higher for a frame that is a better place to send the user to. */
static int ownness(const struct frame *frame)
{
    bool located = frame->module || frame->file;
    return located ? 2 * (int)frame_layer(frame) + (frame->file != NULL) : 0;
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
    if (!own)
        return stack_new(NULL, 0, false);
    const struct frame *caller = own + 1, *end = created->frames + created->count;
    while (caller < end && frame_layer(caller) < frame_layer(own))
        caller++;
    return stack_new((struct frame[]){*own, *(caller < end ? caller : own)}, 1 + (caller < end),
                     false);
}

#define JAVA "java"

/* All of a JVM's threads start in the same native code, but those of one pool have one name, up to
 * its first number. */
static const struct stack *site_by_name(const char *name)
{
    size_t length = strcspn(name, "0123456789");
    g_autofree char *pattern =
        g_strdup_printf("%.*s%s", (int)length, name, name[length] ? "*" : "");
    return stack_new(&(struct frame){pattern, .language = JAVA}, 1, false);
}

bool site_is_a_name(const struct stack *site)
{
    return site->count && g_strcmp0(site->frames[0].language, JAVA) == 0;
}

const struct stack *finding_site(const struct finding *finding)
{
    if (finding->name && (stack_is_in_jvm(finding->stack) || stack_is_in_jvm(finding->created)))
        return site_by_name(finding->name);
    const struct frame *routine = stack_outermost_own(finding->stack);
    if (finding->created->count || !routine)
        return stack_site(finding->created);
    /* At whichever of its lines the thread is. */
    struct frame function = {routine->function, routine->file, routine->module, .line = 0};
    return stack_new(routine->function ? &function : routine, 1, false);
}

char *site_phrase(const struct stack *site)
{
    if (site_is_a_name(site))
        return g_strdup_printf("Java named \"%s\"", site->frames[0].function);
    GString *phrase = g_string_new(site->count ? NULL : "an unknown site");
    for (size_t i = 0; i < site->count; i++) {
        const struct frame *frame = &site->frames[i];
        g_autofree char *location =
            frame->line || frame->offset ? frame_location(frame)
                                         : g_strdup(path_shown(frame->file) ?: frame->module ?: "??");
        g_autofree char *name = frame_short_name(frame);
        g_string_append_printf(phrase, "%s%s (%s)", i ? " in " : "", name, location);
    }
    return g_string_free(phrase, FALSE);
}
