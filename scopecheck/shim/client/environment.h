/* The variables through which descendants get the shim. A program may give its child an environment
 * without them. They are then added, and the child's shim takes them out again before the child can
 * look. Everything here is async-signal-safe. */
#pragma once

#include "abi/channel.h"

#include <stdbool.h>
#include <stddef.h>

/* getenv over a given environment, which may be NULL. `prefix` is "NAME=". */
const char *environment_value(char *const *environment, const char *prefix);

/* The launcher's channel, or NULL. */
const struct channel *environment_channel(char *const *environment);

/* Keeps our variables, which the program may change or overwrite, and hides those that were added
 * to `environment`. Call it once all have been read. */
void environment_init(char **environment);

/* "SCOPECHECK_OPTIONS=..." as the program was started with it and without a launcher; or NULL. */
const char *environment_options(void);

/* Whether a program started with `environment` would lack one of our variables. With `tell`, here
 * and below, those include the one that tells it that it is a descendant. */
bool environment_lacks_ours(char *const *environment, bool tell);

/* Whether it is for one of Valgrind's tools. That is a static program, but loads the user's, and
 * gives it an LD_PRELOAD in any case. */
bool environment_is_valgrinds(char *const *environment);

/* The room that either of the next two needs, in pointers. */
size_t environment_room(char *const *environment);

/* These make a changed copy in `room`. */
char *const *environment_with_shim(char *const *environment, bool tell, char **room);
char *const *environment_without_shim(char *const *environment, char **room);
