/* A rule goes by how a thread was started, which is the same on every run. Where it waits is not,
 * and neither is its verdict: a thread that sleeps in one run may have finished in the next, and an
 * optimiser may drop the stale pointer that kept it from being proven leaked. A deadlock is
 * the exception, and has a rule of its own type. */
#include "report/suggest.h"

#include "analysis/frames/layers.h"
#include "analysis/suppressions/subject.h"
#include "report/common/escape.h"
#include "report/common/frames.h"
#include "report/common/phrases.h"

#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"

/* A wildcard stands in for whatever could not be shown, or would be read back as syntax. */
static void append_term(GString *rule, const char *prefix, const char *text)
{
    if (rule->len)
        g_string_append(rule, " && ");
    g_string_append(rule, prefix);
    while (*text) {
        bool syntax = strchr("&|=", *text) || g_str_has_prefix(text, NO_BREAK_SPACE) ||
                      (*text == '#' && rule->str[rule->len - 1] == ' ');
        size_t length = syntax ? 0 : harmless_length(text);
        if (length)
            g_string_append_len(rule, text, (gssize)length);
        else if (rule->str[rule->len - 1] != '*')
            g_string_append_c(rule, '*');
        text += length ?: 1;
    }
    g_string_append_c(rule, '$');
}

/* For a name that the program made up, whose numbers may be ids. */
static void append_numberless(GString *rule, const char *prefix, const char *name)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *c = name; *c; c++)
        if (!g_ascii_isdigit(*c) || !g_ascii_isdigit(c[1]))
            g_string_append_c(text, g_ascii_isdigit(*c) ? '*' : *c);
    append_term(rule, prefix, text->str);
}

static void append_function(GString *rule, const char *prefix, const struct frame *frame)
{
    g_autofree char *name = frame_short_name(frame);
    (subject_is_numbered_test(name) ? append_numberless : append_term)(rule, prefix, name);
}

/* Without a library's folder and version, which differ from one machine to the next. */
static void append_module(GString *rule, const char *prefix, const char *path)
{
    g_autofree char *name = g_strdup(strrchr(path, '/') ?: path);
    char *version = strstr(name, ".so.");
    if (version)
        memcpy(version, ".so*", sizeof ".so*");
    append_term(rule, prefix, name);
}

static bool is_users_function(const struct frame *frame)
{
    return frame->function && frame_layer(frame) == LAYER_USER;
}

/* The start routine is known even before the thread has begun and after it has finished. That of
 * C++ and Rust is always the same, and what it calls counts only if no creator is known. Returns
 * whether it named a function. */
static bool append_routine(GString *rule, const struct finding *finding)
{
    const struct stack *stack = finding->stack;
    if (!stack->count)
        return false;
    const struct frame *routine =
        finding->created->count ? &stack->frames[stack->count - 1] : stack_outermost_own(stack);
    if (frame_layer(routine) == LAYER_PLUMBING)
        return false;
    /* A library's own names come and go with its debug package. */
    bool by_name = is_users_function(routine);
    if (by_name)
        append_function(rule, "stack=^", routine);
    else if (routine->module && frame_layer(routine) == LAYER_LIBRARY)
        append_module(rule, "stack=", routine->module);
    return by_name;
}

/* The function of another module that was called to start the thread, as in QThread::start. */
static const struct frame *entrance_below(const struct stack *created, const struct frame *creator)
{
    for (const struct frame *frame = creator; frame-- > created->frames;)
        if (g_strcmp0(frame->module, creator->module) != 0 && !frame->inlined)
            return frame->function && frame_layer(frame) == LAYER_LIBRARY ? frame : NULL;
    return NULL;
}

/* The creator is often a wrapper that all threads share. Its caller is left out if that is main or
 * a test, which is called through a pointer: a tail call from there leaves no trace. Nor does one
 * that goes to the creator through a pointer. */
static const struct frame *caller_above(const struct stack *created, const struct frame *creator,
                                        bool is_origin)
{
    const struct frame *end = created->frames + created->count, *caller = creator + 1;
    while (caller < end && frame_layer(caller) != LAYER_USER)
        caller++;
    if (caller == end || !is_users_function(caller))
        return NULL;
    for (const struct frame *frame = creator + 1; !is_origin && frame <= caller; frame++)
        if (frame->calls_pointer)
            return NULL;
    return is_origin || (end - caller > 1 && is_users_function(caller + 1)) ? caller : NULL;
}

/* Returns whether it named a function. */
static bool append_creation(GString *rule, const struct stack *created, bool is_origin)
{
    const struct frame *creator = stack_innermost_own(created);
    if (!creator)
        return false;
    const struct frame *frames[] = {entrance_below(created, creator),
                                    creator->function ? creator : NULL,
                                    caller_above(created, creator, is_origin)};
    size_t before = rule->len;
    for (size_t i = 0; i < G_N_ELEMENTS(frames); i++)
        if (frames[i])
            append_function(rule, "created=^", frames[i]);
    return rule->len > before;
}

/* For a thread that no function identifies. */
static void append_last_resort(GString *rule, const struct process_report *process,
                               const struct finding *finding)
{
    const struct frame *creator = stack_innermost_own(finding->created);
    if (thread_has_own_name(process, finding->name)) {
        append_numberless(rule, "name=^", finding->name);
    } else if (creator && creator->module) {
        g_autofree char *address = frame_label(creator);
        append_term(rule, "created=^", address);
    } else if (!rule->len) {
        append_term(rule, "wait=^", finding->wait);
    }
}

static void append_file(GString *rule, const struct frame *frame)
{
    const char *name = basename(frame->file);
    append_term(rule, name == frame->file ? "created=^" : "created=/", name);
}

/* The user's outermost Python frame. An import ends the search, since whichever script comes first
 * does it for the whole process. */
static const struct frame *script_above(const struct stack *created, const struct frame *creator)
{
    const struct frame *script = creator, *end = created->frames + created->count;
    for (const struct frame *frame = creator; frame < end; frame++) {
        if (frame->language && frame->file && frame_layer(frame) == LAYER_USER &&
            g_str_has_suffix(frame->file, ".py"))
            script = frame;
        if (g_strcmp0(frame->function, "<module>") == 0)
            break;
    }
    return script;
}

/* All scripts have their interpreter's name, and many have a <module> or a main that starts a
 * thread, or share a module that does. Only the files tell them apart. */
static void append_script(GString *rule, const struct stack *created)
{
    const struct frame *creator = stack_innermost_own(created);
    if (!creator || !creator->language || !creator->file)
        return;
    append_file(rule, creator);
    const struct frame *script = script_above(created, creator);
    if (!g_str_equal(script->file, creator->file))
        append_file(rule, script);
}

/* A short number is the script's own, as in 01.t. A long one was made up for this run, as in the
 * archive that Maven writes for its tests. */
static void append_program(GString *rule, const struct process_report *process)
{
    g_autofree char *program = subject_program(process);
    if (*program)
        append_term(rule, "program=^", program);
    const char *script = subject_script(process);
    if (!script || !*script)
        return;
    bool made_up = g_regex_match_simple("[0-9]{8}", script, G_REGEX_RAW, 0);
    (made_up ? append_numberless : append_term)(rule, "program=^", script);
}

/* One helper may start all of a script's threads. */
static void append_target(GString *rule, const struct finding *finding)
{
    const struct frame *target = subject_target(finding);
    if (!target || !is_users_function(target))
        return;
    append_function(rule, "stack=^", target);
    g_string_append(rule, " | ^" UNKNOWN_TARGET "$");
}

static void append_test(GString *rule, const struct process_report *process,
                        const struct finding *finding)
{
    g_autofree char *test = subject_test(process, finding);
    if (test && finding->scope_kind == SCOPE_KIND_REGION) {
        append_numberless(rule, "test=^", test);
    } else if (test) {
        append_term(rule, "test=^", test);
        /* Another run may not know it: a tail call takes out its frame, or no argument names it. */
        if (!finding->test)
            g_string_append(rule, " | ^" UNKNOWN_TEST "$");
    }
}

/* Then a limit alone catches a new leak. It does not where each test has a process, and so the
 * whole limit, to itself; any argument but an option could be what picks the test. */
static bool runs_every_test(const struct process_report *process)
{
    for (size_t i = 1; *subject_command(process) && process->command[i]; i++)
        if (*process->command[i] != '-' ||
            g_regex_match_simple("filter|^--test-case=|^-tc=", process->command[i], G_REGEX_RAW, 0))
            return false;
    return true;
}

/* Names nothing that changes with the order of the tests. Returns whether it could
 * name anything. */
static bool append_origin(GString *rule, const struct stack *origin)
{
    const struct frame *creator = stack_innermost_own(origin);
    if (creator && creator->module && frame_layer(creator) == LAYER_LIBRARY &&
        strstr(creator->module, ".so")) {
        append_module(rule, "created=", creator->module);
        return true;
    }
    return creator && creator->function && frame_layer(creator) != LAYER_PLUMBING &&
           append_creation(rule, origin, true);
}

char *suggest_suppression(const struct process_report *process, const struct finding *finding)
{
    GString *rule = g_string_new(NULL);
    bool by_routine = append_routine(rule, finding);
    append_target(rule, finding);
    if (!finding->origin || !runs_every_test(process) || !append_origin(rule, finding->origin)) {
        if (!append_creation(rule, finding->created, false) && !by_routine)
            append_last_resort(rule, process, finding);
        append_test(rule, process, finding);
    }
    if (!finding->test)
        append_script(rule, finding->created);
    append_program(rule, process);
    g_string_prepend(rule, reason_is_deadlock(finding->reason) ? "leaked:" : "thread:");
    return g_string_free(rule, FALSE);
}
