/* A named stack. Its strings hold the program's bytes: writers must escape them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whose code a frame runs. A later layer is nearer to the user. */
enum layer {
    LAYER_UNSAID,   /* left for frame_layer to tell from the frame's names */
    LAYER_PLUMBING, /* a language's standard library or interpreter, or a test framework */
    LAYER_LIBRARY,  /* something that the program depends on */
    LAYER_USER,
};

struct frame {
    const char *function; /* demangled, without parameters or Rust's hash; or NULL */
    const char *file;     /* as complete a path as the debug information gives; or NULL */
    const char *module;   /* NULL in generated code */
    const char *build_id; /* the module's, in hex; or NULL */
    uint64_t offset;      /* the address in the module's file, or in the process if there is none */
    const char *language; /* a constant, such as "python"; NULL for machine code */
    int line;             /* 0 if unknown */
    enum layer layer;     /* for a runtime that knows its own frames to set */
    bool inlined;         /* into the next frame */
    bool of_coroutine;    /* its call may leave the stack before it has ended */
    bool calls_pointer;   /* in a creation stack: it reaches the frame before through one */
};

/* Immutable, and shared by counting references. It has its own copy of every string. */
struct stack {
    size_t count;
    guint hash;
    bool cut;              /* outer frames are missing */
    struct frame frames[]; /* innermost first, one for each inlined call */
};

const struct stack *stack_new(const struct frame *frames, size_t count, bool cut);
const struct stack *stack_ref(const struct stack *stack);
void stack_unref(const struct stack *stack);

/* For hash tables too. Stacks read the same even if their addresses differ within a line, as those
 * of an unrolled loop do. */
guint stack_hash(const void *stack);
gboolean stack_reads_same(const void *left, const void *right);
