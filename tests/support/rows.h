/* Table-driven tests in which each row has a name of its own, and tests that are skipped by name.
 * With TEST_ROWS=GLOB in the environment, only the rows whose names match are added. */
#pragma once

#include <check.h>

/* Adds `test`, to run once with `_i` set to `row`. */
void add_row(TCase *tests, const TTest *test, int row, const char *name_format, ...)
    __attribute__((format(printf, 4, 5)));

/* Adds every row of an array of structs that have a `name`. */
#define ADD_ROWS(tests, test, table)                                          \
    for (int row_ = 0; row_ < (int)(sizeof(table) / sizeof *(table)); row_++) \
    add_row(tests, test, row_, "%s", (table)[row_].name)

/* Reports `name` as skipped, for want of what `needs` names. */
void add_skipped(TCase *tests, const char *name, const char *needs);

/* Adds that row of the test, or skips it if something that it needs is `missing`. */
void add_unless(TCase *tests, const TTest *test, int row, const char *missing);
