#include "cli/option_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_STATUS = 255, MAX_CALLERS = 500, HELP_COLUMN = 32 };
#define MIN_SECONDS 0.001
#define MAX_SECONDS 1e9

static const char *parse_switch(const char *value, bool *result)
{
    *result = g_strv_contains((const char *[]){"yes", "true", "1", "all", NULL}, value);
    bool off = g_strv_contains((const char *[]){"no", "false", "0", NULL}, value);
    return *result || off ? NULL : "yes or no";
}

static bool parse_int(const char *value, int min, int max, int *result)
{
    gint64 number;
    if (!g_ascii_string_to_signed(value, 10, min, max, &number, NULL))
        return false;
    *result = (int)number;
    return true;
}

/* As timeout(1) reads them. */
static const char *parse_seconds(const char *value, double *result)
{
    static const struct {
        const char *suffix;
        double seconds;
    } units[] = {{"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
    char *suffix;
    double number = g_ascii_strtod(value, &suffix);
    for (size_t i = 0; suffix != value && i < G_N_ELEMENTS(units); i++) {
        *result = number * units[i].seconds;
        if (strcmp(suffix, units[i].suffix) == 0 &&
            (*result == 0 || (*result >= MIN_SECONDS && *result <= MAX_SECONDS)))
            return NULL;
    }
    return "a number of seconds, such as 30 or 0.5";
}

static const char *parse_file(const char *value, char **result)
{
    g_free(*result);
    *result = g_strdup(value);
    return NULL;
}

static const char *set_pid(struct options *options, const char *value)
{
    pid_t pid;
    if (!parse_int(value, 1, G_MAXINT, &pid))
        return "one process id; repeat --pid for more";
    options->pids = options->pids ?: g_array_new(FALSE, FALSE, sizeof pid);
    g_array_append_val(options->pids, pid);
    return NULL;
}

static const char *set_listen(struct options *options, const char *value)
{
    return listen_address_parse(&options->listen, value)
               ? NULL
               : "a port, or an address and a port, as in 9464, 0.0.0.0:9464 or [::1]:9464";
}

static const char *set_core(struct options *options, const char *value)
{
    if (options->core)
        return "only one --core: run scopecheck once for each core";
    return parse_file(value, &options->core);
}

static const char *set_sysroot(struct options *options, const char *value)
{
    parse_file(value, &options->settings.sysroot);
    /* The paths that follow it have a slash of their own. */
    char *root = options->settings.sysroot;
    for (size_t length = strlen(root); length && root[length - 1] == '/';)
        root[--length] = '\0';
    return g_file_test(value, G_FILE_TEST_IS_DIR) ? NULL : "a folder";
}

static const char *set_trace_children(struct options *options, const char *value)
{
    return parse_switch(value, &options->settings.trace_children);
}

static const char *add_scope(struct options *options, const char *value)
{
    g_ptr_array_add(options->settings.scopes, g_strdup(value));
    return NULL;
}

static const char *set_timeout(struct options *options, const char *value)
{
    return parse_seconds(value, &options->settings.timeout);
}

static const char *set_every(struct options *options, const char *value)
{
    return parse_seconds(value, &options->settings.every);
}

static const char *set_grace(struct options *options, const char *value)
{
    return parse_seconds(value, &options->settings.grace);
}

static const char *set_on_hang(struct options *options, const char *value)
{
    bool kill = strcmp(value, "kill") == 0;
    options->settings.on_hang = kill ? ON_HANG_KILL : ON_HANG_REPORT;
    return kill || strcmp(value, "report") == 0 ? NULL : "kill or report";
}

static const char *set_log_file(struct options *options, const char *value)
{
    return parse_file(value, &options->log_file);
}

static const char *set_debug(struct options *options, const char *value)
{
    return parse_int(value, 0, 2, &options->settings.style.debug) ? NULL : "0, 1 or 2";
}

static const char *set_num_callers(struct options *options, const char *value)
{
    int callers;
    if (!parse_int(value, 1, MAX_CALLERS, &callers))
        return "a number from 1 to 500";
    options->settings.style.num_callers = (size_t)callers;
    return NULL;
}

static const char *set_color(struct options *options, const char *value)
{
    bool on = strcmp(value, "always") == 0;
    if (strcmp(value, "auto") == 0)
        options->color = COLOR_AUTO;
    else if (on || strcmp(value, "never") == 0 || !parse_switch(value, &on))
        options->color = on ? COLOR_ALWAYS : COLOR_NEVER;
    else
        return "auto, always or never";
    return NULL;
}

static const char *set_verbosity(struct options *options, const char *value, int level)
{
    bool on;
    const char *expected = parse_switch(value, &on);
    if (on || options->settings.style.verbosity == level)
        options->settings.style.verbosity = on ? level : 0;
    return expected;
}

static const char *set_quiet(struct options *options, const char *value)
{
    return set_verbosity(options, value, -1);
}

static const char *set_verbose(struct options *options, const char *value)
{
    return set_verbosity(options, value, 1);
}

static const char *add_suppressions(struct options *options, const char *value)
{
    g_ptr_array_add(options->suppressions, g_strdup(value));
    return NULL;
}

static const char *set_gen_suppressions(struct options *options, const char *value)
{
    bool is_file = parse_switch(value, &options->settings.style.gen_suppressions) != NULL;
    return parse_file(is_file ? value : NULL, &options->baseline);
}

static const char *set_fail_on(struct options *options, const char *value)
{
    options->settings.fail_on = 0;
    options->settings.fail_on_unchecked = options->settings.fail_on_growth = false;
    bool none = false;
    g_auto(GStrv) words = g_strsplit(value, ",", -1);
    for (char **word = words; *word; word++) {
        if (strcmp(g_strstrip(*word), "none") == 0) {
            none = true;
            continue;
        }
        if (strcmp(*word, "unchecked") == 0) {
            options->settings.fail_on_unchecked = true;
            continue;
        }
        if (strcmp(*word, "growth") == 0) {
            options->settings.fail_on_growth = true;
            continue;
        }
        enum verdict verdict = 0;
        while (verdict < VERDICTS && strcmp(*word, verdict_name(verdict)) != 0)
            verdict++;
        if (!(FAIL_ON_ALL & 1U << verdict))
            return "none, or some of leaked, unjoined, outlived, growth and unchecked with commas "
                   "between";
        options->settings.fail_on |= 1U << verdict;
    }
    /* Whoever asks only for growth or unchecked wants a stricter run, not one that passes leaks. */
    if (!options->settings.fail_on && !none)
        options->settings.fail_on = FAIL_ON_ALL;
    return NULL;
}

static const char *set_error_exitcode(struct options *options, const char *value)
{
    options->settings.error_exitcode_set = true;
    bool valid = parse_int(value, 0, MAX_STATUS, &options->settings.error_exitcode);
    return valid ? NULL : "a status from 0 to 255";
}

static const char *set_abort_on_error(struct options *options, const char *value)
{
    return parse_switch(value, &options->settings.abort_on_error);
}

const char *option_set(struct options *options, const struct option_spec *spec, const char *value)
{
    return spec->set ? spec->set(options, value)
                     : parse_file(value, &options->files[format_named(spec->name)]);
}

G_NORETURN static void print_and_exit(const char *text)
{
    exit(fputs(text, stdout) < 0 || fflush(stdout) != 0 ? STATUS_UNCHECKED : EXIT_SUCCESS);
}

static const char *show_help(G_GNUC_UNUSED struct options *options, G_GNUC_UNUSED const char *value)
{
    GString *help = g_string_new(NULL);
    options_describe(help);
    print_and_exit(help->str);
}

static const char *show_version(G_GNUC_UNUSED struct options *options,
                                G_GNUC_UNUSED const char *value)
{
    print_and_exit("scopecheck " PACKAGE_VERSION "\n");
}

const struct option_spec option_table[] = {
    {"pid", "PID", "check a running process; may be repeated", set_pid,
     .flags = OPTION_COMMAND_LINE_ONLY, .heading = "What to check"},
    {"core", "FILE", "check a core dump", set_core, .flags = OPTION_COMMAND_LINE_ONLY},
    {"sysroot", "DIR", "find the files that the core names under DIR", set_sysroot,
     .flags = OPTION_COMMAND_LINE_ONLY},
    {"trace-children", "yes|no", "check descendants too (yes)", .set = set_trace_children},
    {"scope", "FUNCTION", "report threads that outlive a call of FUNCTION", .set = add_scope},
    {"every", "SECONDS", "check repeatedly, and show what keeps growing", .set = set_every},
    {"timeout", "SECONDS", "report and end the program after this long", .set = set_timeout},
    {"on-hang", "kill|report", "what to do after reporting a hang", .set = set_on_hang},

    {"json", "FILE", "write every detail as JSON", .flags = OPTION_OVERWRITES,
     .heading = "Reports (%p in a FILE stands for the process id)"},
    {"pprof", "FILE", "write a profile for pprof", .flags = OPTION_OVERWRITES},
    {"sarif", "FILE", "write SARIF for code scanning", .flags = OPTION_OVERWRITES},
    {"html", "FILE", "write a self-contained page", .flags = OPTION_OVERWRITES},
    {"listen", "[ADDRESS:]PORT", "serve metrics, pprof, JSON and HTML over HTTP", set_listen,
     .flags = OPTION_COMMAND_LINE_ONLY},
    {"log-file", "FILE", "write the text there, not to standard error", set_log_file,
     .flags = OPTION_OVERWRITES},
    {"debug", "1|2", "write the text as Go's profile or Go's dump", .set = set_debug},
    {"num-callers", "N", "frames of each stack in the text (" G_STRINGIFY(DEFAULT_CALLERS) ")",
     .set = set_num_callers},
    {"color", "auto|always|never", "colour the text (auto)", set_color, .implied = "always"},
    {"quiet", NULL, "show findings only", set_quiet, "yes", .letter = 'q'},
    {"verbose", NULL, "show background threads and what is unproven", set_verbose, "yes",
     .letter = 'v'},

    {"suppressions", "FILE", "ignore the threads that FILE describes", add_suppressions,
     .heading = "What fails the run"},
    {"gen-suppressions", "FILE", "add rules for the findings to FILE, or print them",
     set_gen_suppressions, .implied = "yes"},
    {"grace", "SECONDS", "how long threads may take to end", .set = set_grace},
    {"fail-on", "VERDICTS", "(leaked,unjoined,outlived),growth,unchecked", .set = set_fail_on},
    {"error-exitcode", "N", "the exit status for findings (23)", .set = set_error_exitcode},
    {"abort-on-error", NULL, "fail by SIGABRT, whatever the program's status", set_abort_on_error,
     .implied = "yes"},

    {"help", NULL, "show this help", show_help, "yes", 'h', OPTION_COMMAND_LINE_ONLY, "Help"},
    {"version", NULL, "show the version", show_version, "yes", .flags = OPTION_COMMAND_LINE_ONLY},
    {0},
};

void options_describe(GString *out)
{
    g_string_append(out, "Usage: scopecheck [OPTION]... [--] PROGRAM [ARG]...\n"
                         "  or:  scopecheck [OPTION]... --pid=PID...\n"
                         "  or:  scopecheck [OPTION]... --core=FILE\n"
                         "Report the threads that a program leaks, and where each was started.\n");
    for (const struct option_spec *spec = option_table; spec->name; spec++) {
        if (spec->heading)
            g_string_append_printf(out, "\n%s:\n", spec->heading);
        g_autoptr(GString) usage = g_string_new("  ");
        if (spec->letter)
            g_string_append_printf(usage, "-%c, ", spec->letter);
        g_string_append_printf(usage, "--%s", spec->name);
        if (spec->value)
            g_string_append_printf(usage, spec->implied ? "[=%s]" : "=%s", spec->value);
        g_string_append_printf(out, "%-*s%s\n", HELP_COLUMN, usage->str, spec->help);
    }
    g_string_append(out,
                    "\nSCOPECHECK_OPTIONS takes options too, as in json=leaks.json:verbose=1.\n"
                    "The exit status is the program's if it failed, else 23 for findings, else 0;\n"
                    "124 after a timeout, 125 if it could not be checked, 126 or 127 if it could\n"
                    "not be run. See scopecheck(1).\n");
}
