/* cli/ is the scopecheck command: it reads the options, opens a session with them, and sends the
 * reports where they say. */
#pragma once

#include "cli/options.h"
#include "monitor/session.h"

/* Takes over `options`, and refuses those that mean nothing for their target. */
struct session *open_session(struct options *options, GError **error);

/* Each of these returns the exit status. */

/* scopecheck PROGRAM, --pid or --core. Takes over `options`. */
int command_check(struct options *options);

/* Started by the shim in a program that has no launcher. `channel` is a struct channel. */
int command_serve(const char *channel);
