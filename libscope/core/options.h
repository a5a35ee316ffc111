/*
 * Options from a program that was built with another version of scope.h. Each struct starts with
 * its size, and a new field goes at its end, with 0 as the default.
 */
#pragma once

#include <stddef.h>

/*
 * Copies `given` to `known`, with zero in the fields that it lacks. Fails, and sets the last error,
 * if `macro` did not make it or if it sets a field that is unknown here; `known` then still holds
 * whatever can be trusted.
 */
int scope__options_convert(void *known, size_t known_size, const void *given, const char *macro);
