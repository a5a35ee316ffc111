/* What a test program supplies to the shared main. */
#pragma once

#include <check.h>

/* Adds the program's tests to `tests`, whose timeout only guards against hangs. */
void add_tests(TCase *tests);
