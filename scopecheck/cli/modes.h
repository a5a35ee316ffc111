/* The ways to run. Each returns the exit status. */
#pragma once

#include "cli/options.h"

/* scopecheck PROGRAM */
int launch(struct options *options);

/* scopecheck --pid and --core */
int attach(struct options *options);

/* Started by the shim in a program that has no launcher. `channel` is a struct channel. */
int serve(const char *channel);
