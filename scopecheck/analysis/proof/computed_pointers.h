/* Optimised code may hold no pointer into an array that it will use again, only the makings of one.
 */
#pragma once

#include "analysis/glibc/address_space.h"
#include "analysis/reach/reach.h"

/* Marks what the frames of `root`'s thread, which is stopped, will compute from their registers. */
void computed_pointers_mark(const struct address_space *space, struct reach *reach,
                            struct root root);
