/* The launched program, as a child that should feel as if nobody stood between it and the shell. */
#pragma once

#include "channel.h"

#include <glib.h>
#include <sys/wait.h>

/* Blocks the signals that the launcher handles, and returns a signalfd for them. */
int child_take_signals(void);

/* Starts the program with the signal settings that we were given. Returns its id, or -1 with errno
 * set. */
pid_t child_start(char *const *program, const char *shim, const struct channel *channel);

/* Dies the way that the child did, or returns its exit status. */
int child_mirror_end(const siginfo_t *end);
