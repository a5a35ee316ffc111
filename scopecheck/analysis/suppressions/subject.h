/* The names by which a rule is tied to a program or to a test. */
#pragma once

#include "analysis/findings/findings.h"

#define UNKNOWN_TEST "??"
#define UNKNOWN_TARGET "??"

/* The first word of its command line, borrowed. */
const char *subject_command(const struct process_report *process);

/* That without its folder, and without what libtool and Cargo add to a test's name. */
char *subject_program(const struct process_report *process);

/* If the program is an interpreter whose frames cannot be read: the script, class or archive that
 * it was told to run, without its folder. Otherwise NULL. Borrowed. */
const char *subject_script(const struct process_report *process);

/* Catch2 and doctest number the functions of their tests, so adding one renames the rest. */
bool subject_is_numbered_test(const char *function);

/* The region that the thread outlived, or else the test that started it; or NULL. */
char *subject_test(const struct process_report *process, const struct finding *finding);

/* The function that a Python thread was given to run, or the `run` of its own class; or NULL. */
const struct frame *subject_target(const struct finding *finding);

/* Whether it is a Python thread that may be on its way into that function, or out of it. */
bool subject_may_lack_target(const struct finding *finding);
