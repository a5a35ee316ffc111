#include "analysis/suppressions/subject.h"

#include "target/symbols/short_name.h"

#include <string.h>

#define LIBTOOL_PREFIX "lt-"
#define GOOGLETEST_BODY "_Test::TestBody"

enum { CARGO_HASH_DIGITS = 16 };

const char *subject_command(const struct process_report *process)
{
    return process->command && process->command[0] ? process->command[0] : "";
}

char *subject_program(const struct process_report *process)
{
    const char *name = basename(subject_command(process));
    if (g_str_has_prefix(name, LIBTOOL_PREFIX))
        name += strlen(LIBTOOL_PREFIX);
    const char *dash = strrchr(name, '-');
    bool hashed = dash && strlen(dash + 1) == CARGO_HASH_DIGITS &&
                  strspn(dash + 1, "0123456789abcdef") == CARGO_HASH_DIGITS;
    return hashed ? g_strndup(name, dash - name) : g_strdup(name);
}

/* With those of their options whose value is the next argument. */
static const struct interpreter {
    const char *name;
    const char *const *valued_options;
} interpreters[] = {
    {"java", (const char *const[]){"-cp", "-classpath", "--class-path", "-p", "--module-path",
                                   "--add-modules", "--add-opens", "--add-exports", "--add-reads",
                                   "--patch-module", "--source", NULL}},
    {"node", (const char *const[]){"-e", "-p", "-r", "--require", "--import", NULL}},
    {"perl", (const char *const[]){"-e", "-E", "-I", NULL}},
    {"php", (const char *const[]){"-c", "-d", "-r", NULL}},
    {"ruby", (const char *const[]){"-e", "-r", "-C", "-I", NULL}},
};

static const struct interpreter *find_interpreter(const char *program)
{
    for (size_t i = 0; i < G_N_ELEMENTS(interpreters); i++) {
        if (!g_str_has_prefix(program, interpreters[i].name))
            continue;
        const char *version = program + strlen(interpreters[i].name);
        if (!version[strspn(version, "0123456789.")])
            return &interpreters[i];
    }
    return NULL;
}

const char *subject_script(const struct process_report *process)
{
    const struct interpreter *interpreter = find_interpreter(basename(subject_command(process)));
    for (size_t i = 1; interpreter && process->command[i]; i++) {
        const char *argument = process->command[i];
        if (!strchr("-@", *argument)) /* Java reads more arguments from @FILE */
            return basename(argument);
        if (process->command[i + 1] && g_strv_contains(interpreter->valued_options, argument))
            i++;
    }
    return NULL;
}

bool subject_is_numbered_test(const char *function)
{
    return strstr(function, "C_A_T_C_H") || strstr(function, "CATCH2_INTERNAL_") ||
           strstr(function, "DOCTEST_ANON_");
}

/* Only the command line names a numbered test. A runner puts the name first, with its commas and
 * brackets escaped; a list, a tag or a wildcard may pick several tests. */
static char *only_test(const struct process_report *process)
{
    const char *argument = *subject_command(process) ? process->command[1] : NULL;
    g_auto(GStrv) parts =
        g_regex_split_simple("^(?:--test-case=|-tc=|(?![-~/.]))((?:[^\\\\,*[]|\\\\.)+)$",
                             argument ?: "", G_REGEX_RAW, 0);
    return parts[0] && parts[1] ? g_strdup(parts[1]) : NULL;
}

char *subject_test(const struct process_report *process, const struct finding *finding)
{
    if (finding->scope_kind == SCOPE_KIND_REGION)
        return g_strdup(finding->scope.name);
    if (finding->test)
        return g_strdup(finding->test);
    for (size_t i = finding->created->count; i--;) {
        const char *function = finding->created->frames[i].function;
        if (function && subject_is_numbered_test(function))
            return only_test(process);
        if (!function || !g_str_has_suffix(function, GOOGLETEST_BODY))
            continue;
        g_autofree char *name = short_name(function);
        if (g_str_has_suffix(name, GOOGLETEST_BODY))
            return g_strndup(name, strlen(name) - strlen(GOOGLETEST_BODY));
    }
    return NULL;
}

static bool is_threadings(const struct frame *frame)
{
    return frame->language && frame->layer == LAYER_PLUMBING &&
           g_str_equal(basename(frame->file), "threading.py");
}

/* Not what a Timer or a pool calls, which is there only part of the time. */
const struct frame *subject_target(const struct finding *finding)
{
    const struct stack *stack = finding->stack;
    const struct frame *caller = NULL;
    for (size_t i = stack->cut ? 0 : stack->count; i--;) {
        const struct frame *frame = &stack->frames[i];
        if (is_threadings(frame))
            caller = frame;
        else if (frame->language)
            return caller && (g_str_equal(caller->function, "Thread.run") ||
                              g_str_has_suffix(caller->function, "_bootstrap_inner"))
                       ? frame
                       : NULL;
    }
    return NULL;
}

bool subject_may_lack_target(const struct finding *finding)
{
    bool by_threading = false;
    for (size_t i = 0; i < finding->created->count; i++)
        by_threading |= is_threadings(&finding->created->frames[i]);
    if (!by_threading)
        return false;
    for (size_t i = 0; i < finding->stack->count; i++)
        if (finding->stack->frames[i].language && !is_threadings(&finding->stack->frames[i]))
            return false;
    /* The GIL has a mutex of the C library's, and a new thread takes a lock to say that it runs. */
    return !finding->blocked || g_str_equal(finding->wait, "GIL") ||
           g_str_has_prefix(finding->wait, "pthread_") ||
           g_str_equal(finding->wait, "Condition.acquire");
}
