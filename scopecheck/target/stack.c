#include "target/stack.h"

#include <glib.h>
#include <string.h>

static guint hash_stack(const void *key)
{
    const struct stack *stack = key;
    guint hash = stack->cut;
    for (size_t i = 0; i < stack->count; i++)
        hash = hash * 31 + (guint)stack->frames[i].offset + (guint)stack->frames[i].line +
               g_direct_hash(stack->frames[i].function);
    return hash;
}

static bool same_frame(const struct frame *a, const struct frame *b)
{
    return a->function == b->function && a->file == b->file && a->module == b->module &&
           a->build_id == b->build_id && a->offset == b->offset && a->line == b->line &&
           a->inlined == b->inlined;
}

static gboolean same_stack(const void *left, const void *right)
{
    const struct stack *a = left, *b = right;
    bool same = a->count == b->count && a->cut == b->cut;
    for (size_t i = 0; same && i < a->count; i++)
        same = same_frame(&a->frames[i], &b->frames[i]);
    return same;
}

const struct stack *stack_intern(const struct frame *frames, size_t count, bool cut)
{
    static GHashTable *stacks;
    if (!stacks)
        stacks = g_hash_table_new(hash_stack, same_stack);

    struct stack *stack = g_malloc(sizeof *stack + count * sizeof *frames);
    stack->count = count;
    stack->cut = cut;
    if (count)
        memcpy(stack->frames, frames, count * sizeof *frames);
    const struct stack *known = g_hash_table_lookup(stacks, stack);
    if (known) {
        g_free(stack);
        return known;
    }
    g_hash_table_add(stacks, stack);
    return stack;
}
