/* The launched program, as a child that should feel as if nobody stood between it and the shell. */
#pragma once

#include "monitor/modes/witness.h"

#include <sys/wait.h>

/* Starts the program with the signal settings that we were given, and its witness before it can
 * run. Returns its id, or -1 with errno set. */
pid_t child_start(char *const *program, char **environment, struct witness **witness);

/* Dies the way that the child did, or returns its exit status. */
int child_mirror_end(const siginfo_t *end);
