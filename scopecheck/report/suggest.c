#include "report/suggest.h"

#include "report/common/escape.h"
#include "report/common/frames.h"

#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"

/* A wildcard stands in for whatever could not be shown, or would be read back as syntax. */
static void append_term(GString *rule, const char *prefix, const char *text)
{
    if (rule->str[rule->len - 1] != ':')
        g_string_append(rule, " && ");
    g_string_append(rule, prefix);
    while (*text) {
        bool syntax = strchr("&|", *text) || g_str_has_prefix(text, NO_BREAK_SPACE) ||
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

/* Without a library's folder and version, which differ from one machine to the next. */
static void append_module(GString *rule, const char *path)
{
    g_autofree char *name = g_strdup(strrchr(path, '/') ?: path);
    char *version = strstr(name, ".so.");
    if (version)
        memcpy(version, ".so*", sizeof ".so*");
    append_term(rule, "", name);
}

char *suggest_suppression(const struct finding *finding)
{
    GString *rule = g_string_new(verdict_name(finding->verdict));
    g_string_append_c(rule, ':');

    const struct frame *routine = stack_outermost_own(finding->stack);
    const struct frame *creator = stack_innermost_own(finding->created);
    bool routine_known = routine && (routine->function || routine->module);
    bool creator_known = creator && (creator->function || creator->module);

    /* A thread moves about within its routine, so only its creator's address is worth matching. */
    if (routine_known && routine->function)
        append_term(rule, "^", routine->function);
    else if (routine_known)
        append_module(rule, routine->module);
    if (creator_known) {
        g_autofree char *label = frame_label(creator);
        append_term(rule, "created=^", label);
    }
    if (!routine_known && !creator_known) {
        if (finding->name && *finding->name)
            append_term(rule, "name=^", finding->name);
        append_term(rule, "wait=^", finding->wait);
    }
    return g_string_free(rule, FALSE);
}
