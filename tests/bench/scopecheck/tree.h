#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Fills the heap with a binary tree of 64-byte nodes that a global refers to, and returns how many
 * there are. Children follow their parents in the order of allocation, unless `shuffled`. */
size_t tree_grow(size_t megabytes, bool shuffled);
