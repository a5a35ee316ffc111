/* Runs a program under scopecheck, as a user would, and checks what came of it. Any error here
 * fails the running test, after showing the command and all that it printed. */
#pragma once

#include "support/rows.h"
#include "support/suite.h"

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define BUILT(path) (TOP_BUILDDIR "/" path)
#define FIXTURE(name) BUILT("tests/scopecheck/fixtures/" name)
#define SCOPECHECK BUILT("scopecheck/scopecheck")
#define SHIM BUILT("scopecheck/.libs/libscopecheck.so")

enum way { LAUNCHER, PRELOAD, NATIVE };

struct command {
    const char *const *argv;    /* the program; NULL for none, as with --pid */
    const char *const *options; /* "--key=value"; PRELOAD puts them in SCOPECHECK_OPTIONS */
    const char *const *env;     /* "NAME=value" */
    const char *input;          /* the file on stdin; by default /dev/null */
    enum way way;
    bool unprivileged; /* as the user nobody, if we are root; see share_with_nobody */
    bool no_json;      /* else a JSON report is asked for */
};

struct run {
    char *command_line;
    char *folder; /* holds stdout, stderr and the JSON reports */
    GPid pid;     /* also its process group, which is killed when the run or the test ends */

    /* Set by run_finish. */
    int status; /* the exit status, or minus the signal that killed it */
    char *out, *err;
    size_t out_size;
    json_t *json;     /* the launched process's report, or NULL if it wrote none */
    json_t *reports;  /* that one, and those of a preloaded program's descendants */
    json_t *findings; /* of all processes in all reports */
};

/* Gives each test an empty working directory, removed when the program ends. Call it first. */
void use_scratch_folders(TCase *tests);

/* A run lasts as long as its test, which Check gives a process of its own. */
struct run *run_start(struct command command);
struct run *run_finish(struct run *run);
#define START(...) run_start((struct command){.argv = __VA_ARGS__})
#define RUN(...) run_finish(START(__VA_ARGS__))

/* Waits until the running command has printed `text` on stdout or stderr. */
void run_await(struct run *run, const char *text);

/* Waits until the JSON report exists, which may be after the command has ended. */
void run_await_report(const struct run *run);

bool run_has_ended(const struct run *run);

/* Copies a file into the working directory, since the build tree may be closed to other users. */
const char *share_with_nobody(const char *path);

void write_file(const char *path, const char *text);
char *read_file(const char *path, size_t *size);
bool is_installed(const char *program);

/* Adds a test twice, for the launcher and for bare LD_PRELOAD. It reads `_i` with WAY and ROW. */
void add_both_ways(TCase *tests, const TTest *test, int row, const char *name);
#define WAY(index) ((enum way)((index) % 2))
#define ROW(index) ((index) / 2)
#define ADD_ROWS_BOTH_WAYS(tests, test, table)                  \
    for (int row_ = 0; row_ < (int)G_N_ELEMENTS(table); row_++) \
    add_both_ways(tests, test, row_, (table)[row_].name)

/* Fails the test at the caller's line unless `condition` holds. */
#define expect(run, condition, ...) expect_at(__FILE__, __LINE__, run, condition, __VA_ARGS__)
void expect_at(const char *file, int line, const struct run *run, bool condition,
               const char *format, ...) G_GNUC_PRINTF(5, 6);

#define expect_status(run, wanted) \
    expect(run, (run)->status == (wanted), "status %d, not %d", (run)->status, wanted)
#define expect_text(run, text) expect(run, strstr((run)->err, text), "stderr lacks '%s'", text)
#define expect_no_text(run, text) expect(run, !strstr((run)->err, text), "stderr has '%s'", text)
#define expect_silence(run) expect(run, !*(run)->err, "stderr is not empty")
#define expect_output(run, text) expect(run, !strcmp((run)->out, text), "stdout is not '%s'", text)
