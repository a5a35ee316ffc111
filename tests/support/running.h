/* Processes for scopecheck to attach to. */
#pragma once

#include "support/findings.h"

#define SERVICE(mode) ARGS(FIXTURE("services"), mode)

/* Waits for "ready PID", and returns that id, which may not be the one that was started. */
pid_t run_await_pid(struct run *run);

/* Starts a program without scopecheck, and waits until it says "ready". */
struct run *target_start(const char *const *argv);

/* Tells it to end, and fails the test unless it ends well. */
void target_finish(struct run *target);

/* Interned. */
const char *format(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* scopecheck --pid, with any other options. */
#define START_CHECK(pid, ...) START(NULL, .options = ARGS(format("--pid=%d", pid), ##__VA_ARGS__))
#define CHECK(...) run_finish(START_CHECK(__VA_ARGS__))

/* For a run with --every: waits for `count` checks that begin after this call, and returns the JSON
 * report as it then is. */
json_t *await_checks(const struct run *watch, int count);

int number_from_environment(const char *name, int otherwise);

/* Repeats a statement while `condition` holds, and fails the test if that is for ever. */
#define WHILE(run, condition)                    \
    for (gint64 since_ = g_get_monotonic_time(); \
         (condition) && keep_trying(run, since_, #condition);)
bool keep_trying(const struct run *run, gint64 since, const char *condition);

/* The letter that ps shows for each of the process's threads. Interned. */
const char *thread_states(pid_t pid);
bool is_wholly_stopped(pid_t pid);

/* A line of status 125 that has `text`, and no report. */
void expect_refusal(const struct run *run, const char *text);

enum dumper { KERNEL, GCORE };

/* What is missing here for such a dump, or NULL. */
const char *dumper_needs(enum dumper dumper);

/* As target_start, but the harness would forbid the kernel to dump it. */
struct run *target_start_dumpable(const char *const *argv);

/* Checks a dump of the process, which the kernel's does not survive. */
struct run *check_dump(const struct run *target, pid_t pid, enum dumper dumper);

bool command_works(const char *command_line);
