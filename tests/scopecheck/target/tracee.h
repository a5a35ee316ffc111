/* Builds the programs in fixtures/tracees/, runs them under ptrace and looks at them when they
 * stop. */
#pragma once

#include "support/suite.h"
#include "target/snapshot.h"
#include "target/symbols/symbols.h"

struct tracee {
    pid_t pid;
    struct thread thread; /* the main one */
    struct memory *memory;
    struct modules *modules;
    struct unwinder *unwinder;
};

/* Runs each test in an empty directory of its own, with copies of the sources. */
void tracee_add_fixtures(TCase *tests);

bool have_program(const char *name);
bool works_unprivileged(const char *command);

/* Runs a shell command, which must succeed. */
void shell(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Builds stops.c as ./tracee. */
void tracee_build(const char *flags);

/* Starts a command and runs it to its first SIGTRAP. It dies with the test, which is
 * unprivileged from here on. */
struct tracee tracee_start(const char *command);

/* Resumes it with PTRACE_CONT or PTRACE_SINGLESTEP, and looks again when it next traps. */
void tracee_resume(struct tracee *tracee, int request);

struct trace tracee_trace(const struct tracee *tracee);
const struct stack *tracee_stack(const struct tracee *tracee);
const struct module *tracee_module(const struct modules *modules, const char *soname);

/* The functions outside libc, as "stop < [folded] < outer < ?": brackets mark inlined calls. */
const char *spell_stack(const struct stack *stack);

/* The first frame of this function, which must exist. */
const struct frame *frame_named(const struct stack *stack, const char *function);

/* The number of the line that is marked with this word. */
int line_marked(const char *file, const char *word);
