/* Loads the built-in background rules and the user's suppression files. */
#pragma once

#include "analysis/findings/suppressions.h"
#include "cli/options.h"

struct suppressions *rules_load(const struct options *options, GError **error);
