/* The files that a launch needs: the user's program, and our shim. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Why the shim would not be loaded into this program, which is looked up in PATH; or NULL. */
const char *program_obstacle(const char *name);

bool program_is_32_bit(const char *path);

/* The shim's path, in a form that LD_PRELOAD can take. */
char *program_find_shim(GError **error);
