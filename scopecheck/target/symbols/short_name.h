/* The names of C++ and Rust functions, without what compilers add to them. */
#pragma once

#include <stdbool.h>

/* A new string, without template arguments, anonymous namespaces or the numbers of lambdas and
 * closures: "Pool::start::{lambda}". It is the same for gcc and clang, for both of Rust's
 * manglings, and at any level of optimisation. */
char *short_name(const char *function);

/* Whether `name` is the full or the short name of `function`, which may be NULL. */
bool function_goes_by(const char *function, const char *name);
