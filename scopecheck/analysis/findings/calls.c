#include "analysis/findings/calls.h"

#include "analysis/findings/explain.h"
#include "target/symbols/symbols.h"

struct creation {
    uint64_t creator;
    struct trace trace;
    bool judged;
    const char *outlived;
};

struct calls {
    const struct process *process;
    const GPtrArray *functions;
    GHashTable *creations; /* by the thread's number */
    GHashTable *present;   /* for each caller's stack pointer, the struct call under it */
    GHashTable *obscure;   /* the numbers of live threads whose stacks are only partly known */
};

static void free_creation(void *pointer)
{
    struct creation *creation = pointer;
    g_free(creation->trace.calls);
    g_free(creation);
}

struct calls *calls_new(const struct process *process, const GPtrArray *functions)
{
    struct calls *calls = g_new(struct calls, 1);
    *calls =
        (struct calls){process, functions, g_hash_table_new_full(NULL, NULL, NULL, free_creation),
                       g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    FOR_EACH_ELEMENT (const struct record, record, process->records.threads) {
        if (record->inherited)
            continue;
        struct creation *creation = g_new0(struct creation, 1);
        creation->creator = record->thread.creator;
        creation->trace =
            record_creation_trace(record, process->snapshot->memory, process->unwinder);
        g_hash_table_insert(calls->creations, (void *)record->thread.number, creation);
    }
    FOR_EACH (const struct subject, subject, process->subjects) {
        const struct trace *trace = &subject->trace;
        for (size_t i = 0; i + 1 < trace->count; i++)
            g_hash_table_insert(calls->present, (void *)trace->calls[i + 1].sp, &trace->calls[i]);
        if (!subject->finished && !trace->complete)
            g_hash_table_add(calls->obscure, (void *)subject_number(subject));
    }
    return calls;
}

void calls_free(struct calls *calls)
{
    if (!calls)
        return;
    g_hash_table_unref(calls->creations);
    g_hash_table_unref(calls->present);
    g_hash_table_unref(calls->obscure);
    g_free(calls);
}

static const struct stack *frames_at(const struct calls *calls, const struct call *call)
{
    return symbols_stack(calls->process->modules, &(struct call){.pc = call->pc}, 1, false);
}

static bool has_function(const struct stack *stack, const char *function)
{
    for (size_t i = 0; i < stack->count; i++)
        if (g_strcmp0(stack->frames[i].function, function) == 0)
            return true;
    return false;
}

/* `call` is followed by its caller. The same caller at the same depth means the same call, even if
 * that has gone on to another function by a tail call; only an inlined one can end inside it. */
static bool has_returned(const struct calls *calls, const struct call *call,
                         const struct frame *frame)
{
    const struct call *now = g_hash_table_lookup(calls->present, (void *)call[1].sp);
    if (!now || now[1].pc != call[1].pc)
        return true;
    const struct stack *then = frames_at(calls, call), *present = frames_at(calls, now);
    return frame->inlined && !has_function(present, frame->function) &&
           has_function(present, then->frames[then->count - 1].function);
}

static const char *outlived_directly(const struct calls *calls, const struct creation *creation)
{
    if (g_hash_table_contains(calls->obscure, (void *)creation->creator))
        return NULL;
    for (size_t i = 0; i + 1 < creation->trace.count; i++) {
        const struct call *call = &creation->trace.calls[i];
        const struct stack *stack = frames_at(calls, call);
        for (const struct frame *frame = stack->frames; frame < stack->frames + stack->count;
             frame++)
            if (frame->function &&
                g_ptr_array_find_with_equal_func((GPtrArray *)calls->functions, frame->function,
                                                 g_str_equal, NULL) &&
                has_returned(calls, call, frame))
                return frame->function;
    }
    return NULL;
}

const char *calls_outlived(struct calls *calls, const struct subject *subject)
{
    g_autoptr(GPtrArray) heirs = g_ptr_array_new();
    struct creation *creation =
        g_hash_table_lookup(calls->creations, (void *)subject_number(subject));
    while (creation && !creation->judged) {
        creation->judged = true;
        creation->outlived = outlived_directly(calls, creation);
        if (creation->outlived)
            break;
        g_ptr_array_add(heirs, creation);
        creation = g_hash_table_lookup(calls->creations, (void *)creation->creator);
    }
    const char *function = creation ? creation->outlived : NULL;
    FOR_EACH (struct creation, heir, heirs)
        heir->outlived = function;
    return function;
}
