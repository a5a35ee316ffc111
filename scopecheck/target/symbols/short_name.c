#include "target/symbols/short_name.h"

#include <glib.h>
#include <string.h>

#define LAMBDA "{lambda}"
#define CLOSURE "{closure}"

/* The length of "operator<<" or the like, whose brackets enclose nothing; else 0. */
static size_t operator_length(const char *text)
{
    static const char *const symbols[] = {"()", "[]", "<=>", "<<=", ">>=", "->*", "<<",
                                          ">>", "<=", ">=",  "->",  "<",   ">"};
    if (!g_str_has_prefix(text, "operator"))
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
        if (g_str_has_prefix(text + strlen("operator"), symbols[i]))
            return strlen("operator") + strlen(symbols[i]);
    return 0;
}

/* Where `separator` first stands outside all brackets, or else the end of the text. */
static const char *find_outside_brackets(const char *text, const char *separator)
{
    for (int depth = 0; *text && (depth > 0 || !g_str_has_prefix(text, separator));) {
        size_t bracketless = operator_length(text) ?: g_str_has_prefix(text, "->") ? 2 : 0;
        if (!bracketless)
            depth += (strchr("<([{", *text) != NULL) - (strchr(">)]}", *text) != NULL);
        text += bracketless ?: 1;
    }
    return text;
}

static const char *last_part(const GString *name)
{
    const char *separator = g_strrstr(name->str, "::");
    return separator ? separator + strlen("::") : name->str;
}

static void append(GString *name, const char *part, size_t length)
{
    if (length)
        g_string_append_len(g_string_append(name, name->len ? "::" : ""), part, (gssize)length);
}

/* gcc has "{lambda(int)#2}", and clang "$_1" or "'lambda0'(int)". */
static bool is_lambda(const char *part)
{
    return g_str_has_prefix(part, "{lambda") || g_str_has_prefix(part, "$_") ||
           g_str_has_prefix(part, "'lambda");
}

/* What makes a lambda callable, as an object and through a pointer. */
static bool is_lambdas_body(const char *part)
{
    return g_str_has_prefix(part, "operator()") || g_str_has_prefix(part, "_FUN") ||
           g_str_has_prefix(part, "__invoke");
}

/* With the inline namespaces of libc++ and libstdc++. */
static bool is_unwritten_namespace(const char *part)
{
    return g_strv_contains((const char *[]){"(anonymous namespace)", "__1", "__cxx11", "_V2", NULL},
                           part);
}

static void append_path(GString *name, const char *path, bool nested);

/* Of Rust's "<Type as Trait>" or "<Type>", the type. */
static void append_receiver(GString *name, const char *part)
{
    g_autofree char *inside = g_strndup(part + 1, strlen(part) - 1 - g_str_has_suffix(part, ">"));
    g_autofree char *type = g_strndup(inside, find_outside_brackets(inside, " as ") - inside);
    append_path(name, type, true);
}

static void append_part(GString *name, const char *part, bool nested)
{
    if (is_lambda(part))
        append(name, LAMBDA, strlen(LAMBDA));
    else if (g_str_has_prefix(part, "{{closure") || g_str_has_prefix(part, "{closure"))
        append(name, CLOSURE, strlen(CLOSURE));
    else if (*part == '<' && !name->len && !nested)
        append_receiver(name, part);
    else if (!is_unwritten_namespace(part) &&
             !(is_lambdas_body(part) && g_str_equal(last_part(name), LAMBDA)))
        append(name, part, operator_length(part) ?: strcspn(part, "<("));
}

static void append_path(GString *name, const char *path, bool nested)
{
    while (*path) {
        const char *end = find_outside_brackets(path, "::");
        g_autofree char *part = g_strndup(path, end - path);
        /* Where gcc gives a lambda no name, only its way in through a pointer tells what it is. */
        bool is_nameless_lambda = g_str_equal(part, "{unnamed}") && g_str_has_prefix(end, "::_FUN");
        append_part(name, is_nameless_lambda ? LAMBDA : part, nested);
        path = *end ? end + strlen("::") : end;
    }
}

/* Other languages, such as Go with "main.(*Pool).run", use brackets for ends of their own. */
static bool is_cxx_or_rust(const char *function)
{
    return strstr(function, "::") || (g_str_has_suffix(function, ">") && *function != '<');
}

/* An optimiser may copy a method's whole body into its thunk. */
static const char *without_thunk(const char *function)
{
    const char *thunk = strstr(function, " thunk to ");
    return thunk ? thunk + strlen(" thunk to ") : function;
}

char *short_name(const char *function)
{
    GString *name = g_string_new(NULL);
    if (is_cxx_or_rust(function))
        append_path(name, without_thunk(function), false);
    if (!name->len)
        g_string_assign(name, function);
    return g_string_free(name, FALSE);
}

bool function_goes_by(const char *function, const char *name)
{
    /* Whole symbol tables come this way, so most names are turned down before any is shortened. */
    if (!function || !memmem(function, strlen(function), name, strcspn(name, ":")))
        return false;
    g_autofree char *shortened = short_name(function);
    return g_str_equal(shortened, name) || g_str_equal(without_thunk(function), name) ||
           g_str_equal(function, name);
}
