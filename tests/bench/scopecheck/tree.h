#pragma once

#include <stddef.h>

struct tree_shape {
    int megabytes;
    int shuffled;   /* else children follow their parents in the order of allocation */
    int list;       /* each node has one child, not two */
    int node_bytes; /* 0 for the least, 64 */
    int arenas;     /* 0 to allocate on the calling thread */
};

/* Fills the heap with a tree that a global refers to, and returns how many nodes it has. */
size_t tree_grow(const struct tree_shape *shape);

/* Makes the last node point to `block`. */
void tree_hang(void *block);
