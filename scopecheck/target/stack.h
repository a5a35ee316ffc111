/* A named stack. Strings are interned, and hold the program's bytes: writers must escape them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct frame {
    const char *function; /* demangled, without parameters or Rust's hash; or NULL */
    const char *file;     /* as complete a path as the debug information gives; or NULL */
    const char *module;   /* NULL in generated code */
    const char *build_id; /* the module's, in hex; or NULL */
    uint64_t offset;      /* the address in the module's file, or in the process if there is none */
    int line;             /* 0 if unknown */
    bool inlined;         /* into the next frame */
};

/* Interned too: equal stacks are the same pointer, across processes, and are never freed. */
struct stack {
    size_t count;
    bool cut;              /* outer frames are missing */
    struct frame frames[]; /* innermost first, one for each inlined call */
};

const struct stack *stack_intern(const struct frame *frames, size_t count, bool cut);
