/* The environment of the launched program. */
#pragma once

#include "abi/channel.h"

#include <glib.h>

/* Our own environment, and what makes a program load the shim and report to `channel`. */
GStrv variables_for_shim(const char *shim, const struct channel *channel, bool wants_modules);

/* In the child. A service manager says by id which process its sockets and its watchdog are for, so
 * this replaces the launcher's id with ours. */
void variables_readdress(char **environment);
