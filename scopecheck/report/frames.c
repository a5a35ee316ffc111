#include "report/frames.h"

#include <stdlib.h>
#include <string.h>

static const char *intern_take(char *text)
{
    const char *interned = g_intern_string(text);
    g_free(text);
    return interned;
}

static const char *below(const char *path, const char *directory)
{
    size_t length = directory ? strlen(directory) : 0;
    bool inside = length > 1 && strncmp(path, directory, length) == 0 && path[length] == '/';
    return inside ? path + length + 1 : NULL;
}

/* Compilers record a directory as the shell spells it, and the kernel as it really is. */
struct base {
    char *spelled, *real;
    GHashTable *known;
};

static const char *relative_to(struct base *base, char *(*find)(void), const char *interned_path)
{
    if (!interned_path || !g_path_is_absolute(interned_path))
        return interned_path;
    if (!base->known) {
        base->known = g_hash_table_new(NULL, NULL);
        base->spelled = find();
        base->real = realpath(base->spelled, NULL);
    }

    const char *relative = g_hash_table_lookup(base->known, interned_path);
    if (!relative) {
        g_autofree char *path = g_canonicalize_filename(interned_path, NULL);
        relative = g_intern_string(below(path, base->spelled) ?: below(path, base->real) ?: path);
        g_hash_table_insert(base->known, (void *)interned_path, (void *)relative);
    }
    return relative;
}

const char *path_shown(const char *interned_path)
{
    static struct base working;
    return relative_to(&working, g_get_current_dir, interned_path);
}

char *project_directory(void)
{
    g_autofree char *directory = g_get_current_dir();
    for (char *slash; (slash = strrchr(directory, '/')); *slash = '\0') {
        g_autofree char *git = g_build_filename(directory, ".git", NULL);
        if (g_file_test(git, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&directory);
    }
    return g_get_current_dir();
}

const char *path_in_project(const char *interned_path)
{
    static struct base project;
    return relative_to(&project, project_directory, interned_path);
}

const char *frame_function(const struct frame *frame)
{
    return frame->function ?: "??";
}

static const char *address_in(const char *module, uint64_t offset)
{
    return intern_take(
        g_strdup_printf("%s%s0x%" G_GINT64_MODIFIER "x", module ?: "", module ? "+" : "", offset));
}

const char *frame_location(const struct frame *frame)
{
    if (frame->file && frame->line)
        return intern_take(g_strdup_printf("%s:%d", path_shown(frame->file), frame->line));
    return address_in(path_shown(frame->module), frame->offset);
}

const char *frame_label(const struct frame *frame)
{
    return frame->function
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

const struct stack *stack_as_source(const struct stack *stack)
{
    static GHashTable *known;
    if (!known)
        known = g_hash_table_new(NULL, NULL);

    const struct stack *source = g_hash_table_lookup(known, stack);
    if (!source) {
        g_autofree struct frame *frames = g_memdup2(stack->frames, stack->count * sizeof *frames);
        for (size_t i = 0; i < stack->count; i++)
            if (frames[i].file && frames[i].line)
                frames[i].offset = 0;
        source = stack_intern(frames, stack->count, stack->cut);
        g_hash_table_insert(known, (void *)stack, (void *)source);
    }
    return source;
}

const struct stack *stack_site(const struct stack *created)
{
    const struct frame *own = stack_innermost_own(created);
    size_t count = own ? MIN(2, created->frames + created->count - own) : 0;
    return stack_as_source(stack_intern(own, count, false));
}

char *site_phrase(const struct stack *site)
{
    GString *phrase = g_string_new(site->count ? NULL : "an unknown site");
    for (size_t i = 0; i < site->count; i++)
        g_string_append_printf(phrase, "%s%s (%s)", i ? " in " : "",
                               frame_function(&site->frames[i]), frame_location(&site->frames[i]));
    return g_string_free(phrase, FALSE);
}
