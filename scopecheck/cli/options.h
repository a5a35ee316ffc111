/* The options, from SCOPECHECK_OPTIONS and then the command line. */
#pragma once

#include "report/report.h"

enum format { FORMAT_JSON, FORMAT_PPROF, FORMAT_SARIF, FORMAT_HTML, FORMATS };
enum on_hang { ON_HANG_DEFAULT, ON_HANG_KILL, ON_HANG_REPORT };
enum color { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

enum {
    STATUS_FINDINGS = 23,
    STATUS_TIMEOUT = 124,
    STATUS_UNCHECKED = 125,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
};

#define DEFAULT_CALLERS 16
#define FAIL_ON_ALL (1U << VERDICT_LEAKED | 1U << VERDICT_UNJOINED | 1U << VERDICT_OUTLIVED)

struct options {
    GStrv program; /* at most one of these three is set */
    pid_t pid;
    char *core;

    char *files[FORMATS]; /* NULL if not asked for; "%p" stands for the process id */
    char *log_file;
    struct text_style style; /* its `color` is settled when the text is written */
    enum color color;

    GPtrArray *suppressions; /* file names */
    GPtrArray *scopes;       /* function names */
    unsigned fail_on;        /* one bit a verdict */
    bool fail_on_unchecked;
    int error_exitcode;
    bool error_exitcode_set;
    double timeout, every; /* seconds; 0 for none */
    enum on_hang on_hang;
    bool trace_children;
};

/* `argv` is NULL for a preloaded program, which has the environment alone. --help and --version
 * print and exit. */
struct options *options_parse(char **argv, GError **error);
void options_free(struct options *options);
