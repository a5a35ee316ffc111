/* python/ is what the shim does in a process that has CPython. It runs no Python code, makes no
 * Python object, and does nothing until a thread is started. This file finds the interpreter. */
#pragma once

#include "cpython/cpython.h"
#include "shim/shim.h"

/* PyMemAllocatorEx, which is part of the public interface. */
struct python_allocator {
    void *context, *malloc, *calloc, *realloc;
    void (*free)(void *context, void *block);
};

struct link_map;

struct interpreter {
    /* The first reads memory directly. The second asks the kernel, for when another thread could
     * be freeing what it reads. */
    struct cpython direct, careful;

    const struct link_map *module;

    /* These may be called without the GIL. */
    uint64_t (*own_state)(void);
    uint64_t (*running_state)(void);
    void (*get_allocator)(int domain, struct python_allocator *allocator);
    void (*set_allocator)(int domain, struct python_allocator *allocator);
};

/* For a caller that is about to start a thread in `routine`. NULL if the process has no
 * interpreter that we understand. */
const struct interpreter *interpreter_find(const void *routine);

/* What that has found so far, or NULL. */
const struct interpreter *interpreter_known(void);

/* Whether `code` is in an interpreter that we do not understand, whose shutdown has begun. */
bool interpreter_is_unknown_and_over(const void *code);

/* Forgets it if it is in the module at `base`, which dlclose is about to unmap. */
void interpreter_unloading(uintptr_t base);
