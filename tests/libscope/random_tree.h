/* Random scope trees that check the library's promises as they run. */
#pragma once

#include <stdbool.h>

/*
 * Runs the tree for `seed`, and aborts with a message if a promise is broken. With `faults`,
 * allocations and threads may fail, so an error may have lost its description or its task.
 */
void run_random_tree(unsigned seed, bool faults);
