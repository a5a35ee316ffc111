#include "analysis/findings/interpreted_scopes.h"

#include "base/each.h"

/* Counted from the outermost. */
static const struct interpreted_frame *frame_at(const struct interpreted_stack *stack, guint level)
{
    return &g_array_index(stack->frames, struct interpreted_frame, stack->frames->len - 1 - level);
}

static bool is_named(const char *function, const GPtrArray *functions)
{
    FOR_EACH (const char, name, functions)
        if (interpreted_function_is(function, name))
            return true;
    return false;
}

/* How many of the outer calls are still under way. As for native code, a call of the same function
 * from the same place counts as the same call. */
static guint count_unchanged(const struct interpreted_stack *then,
                             const struct interpreted_stack *now)
{
    guint level = 0, common = now ? MIN(then->frames->len, now->frames->len) : 0;
    for (bool same_callers = true; same_callers && level < common; level++) {
        const struct frame *a = &frame_at(then, level)->frame, *b = &frame_at(now, level)->frame;
        if (!g_str_equal(a->function, b->function) || !g_str_equal(a->file, b->file))
            break;
        same_callers = a->line == b->line;
    }
    return level;
}

static bool are_comparable(const struct interpreted_stack *then,
                           const struct interpreted_stack *now)
{
    return !now || (!now->cut && !then->cut);
}

const char *interpreted_call_ended(const struct interpreted_stack *then,
                                   const struct interpreted_stack *now, const GPtrArray *functions)
{
    if (!are_comparable(then, now))
        return NULL;
    for (guint level = then->frames->len, unchanged = count_unchanged(then, now);
         level-- > unchanged;) {
        const struct interpreted_frame *frame = frame_at(then, level);
        if (!frame->resumable && is_named(frame->frame.function, functions))
            return frame->frame.function;
    }
    return NULL;
}

bool interpreted_end_is_hidden(const struct interpreted_stack *then,
                               const struct interpreted_stack *now, const GPtrArray *functions)
{
    return !are_comparable(then, now) && interpreted_call_ended(then, NULL, functions);
}

bool interpreted_is_outside(const struct interpreted_stack *stack, uint64_t sp)
{
    return stack->frames->len && frame_at(stack, stack->frames->len - 1)->stack_address > sp;
}

bool interpreted_has_coroutine(const struct interpreted_stack *then, const GPtrArray *functions)
{
    FOR_EACH_ELEMENT (const struct interpreted_frame, call, then->frames)
        if (call->frame.of_coroutine && is_named(call->frame.function, functions))
            return true;
    return false;
}
