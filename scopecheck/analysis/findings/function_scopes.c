#include "analysis/findings/function_scopes.h"

#include "analysis/findings/interpreted_scopes.h"
#include "analysis/findings/once.h"
#include "target/symbols/short_name.h"
#include "target/symbols/symbols.h"

/* What is left of a creation trace on its creator's stack. */
struct remains {
    size_t depth;   /* the innermost call whose frame is still there, as all its callers' are */
    uint64_t pc;    /* where that frame is now, unless it has pushed arguments over the address */
    bool *returned; /* for each call, whether its return address, or a caller's, is gone; or NULL */
};

struct creation {
    uint64_t creator, forebear;
    struct trace trace;
    struct remains remains; /* only if the creator is obscure */
    size_t owners; /* the calls that the thread must not outlive: all, or those of an initialiser */
    const struct interpreted_stack *interpreted; /* or NULL */
    bool cut;                                    /* the shim had no room for the outer frames */
    bool judged;
    const char *outlived;
};

struct function_scopes {
    const struct thread_table *threads;
    const GPtrArray *functions;
    GHashTable *creations;   /* by the thread's number */
    GHashTable *present;     /* for each caller's stack pointer, the struct call under it */
    GHashTable *obscure;     /* the live threads whose stacks are only partly known, by number */
    GHashTable *interpreted; /* what each thread is interpreting, by its number */
    enum function_scopes_doubt doubt;
};

/* Whichever call first needed such a thread does not own it. */
static bool is_singleton(const struct creation *creation)
{
    return creation->owners < creation->trace.count;
}

static void free_creation(void *pointer)
{
    struct creation *creation = pointer;
    g_free(creation->trace.calls);
    g_free(creation->remains.returned);
    g_free(creation);
}

/* Assembly and generated code often cannot be unwound. But on a CPU whose calls push their return
 * addresses, each stays in place for as long as its call lasts. `sp` is the creator's, now. */
static struct remains find_remains(struct memory *memory, const struct record *record,
                                   const struct trace *trace, uint64_t sp)
{
    struct remains remains = {.depth = trace->count, .returned = g_new0(bool, trace->count)};
    bool intact = true;
    for (size_t depth = trace->count; depth--;) {
        uint64_t then = 0, now = 0, slot = trace->calls[depth].sp - sizeof now;
        bool known = ledger_reader_peek_creation(record, memory, slot, &then, sizeof then) &&
                     then == trace->calls[depth].pc + 1 &&
                     memory_peek(memory, slot, &now, sizeof now);
        if (depth)
            remains.returned[depth - 1] = remains.returned[depth] || (known && now != then);
        if (intact && known && slot >= sp)
            remains = (struct remains){depth, now - 1, remains.returned};
        intact = intact && known && now == then;
    }
    return remains;
}

struct function_scopes *function_scopes_new(const struct thread_table *threads,
                                            const struct runtimes *runtimes,
                                            const GPtrArray *functions)
{
    struct function_scopes *scopes = g_new(struct function_scopes, 1);
    *scopes = (struct function_scopes){threads,
                                       functions,
                                       g_hash_table_new_full(NULL, NULL, NULL, free_creation),
                                       g_hash_table_new(NULL, NULL),
                                       g_hash_table_new(NULL, NULL),
                                       g_hash_table_new(NULL, NULL),
                                       DOUBT_NONE};
    FOR_EACH (const struct thread_entry, thread, threads->entries) {
        const struct trace *trace = &thread->trace;
        for (size_t i = 0; i + 1 < trace->count; i++)
            g_hash_table_insert(scopes->present, (void *)trace->calls[i + 1].sp, &trace->calls[i]);
        g_hash_table_insert(scopes->interpreted, (void *)thread_entry_number(thread),
                            (void *)runtimes_stack_of(runtimes, thread));
        if (!thread->finished && !trace->complete)
            g_hash_table_insert(scopes->obscure, (void *)thread_entry_number(thread),
                                (void *)thread);
    }
    FOR_EACH_ELEMENT (const struct record, record, threads->ledger.records) {
        if (record->inherited)
            continue;
        struct creation *creation = g_new0(struct creation, 1);
        creation->creator = record->thread.creator;
        creation->forebear = ledger_reader_forebear(record, threads->snapshot->memory);
        creation->trace = thread_table_creation_trace(threads, record);
        const struct thread_entry *creator =
            g_hash_table_lookup(scopes->obscure, (void *)creation->creator);
        if (creator && creator->trace.count)
            creation->remains = find_remains(threads->snapshot->memory, record, &creation->trace,
                                             creator->trace.calls[0].sp);
        size_t once = once_depth(threads, record, &creation->trace);
        creation->owners = once ? once - 1 : creation->trace.count;
        creation->cut = record->thread.flags & LEDGER_STACK_CUT && !creation->trace.complete;
        creation->interpreted = runtimes_creation_of(runtimes, record);
        if (once && creation->interpreted &&
            interpreted_is_outside(creation->interpreted, creation->trace.calls[once - 1].sp))
            creation->interpreted = NULL;
        g_hash_table_insert(scopes->creations, (void *)record->thread.number, creation);
    }
    return scopes;
}

void function_scopes_free(struct function_scopes *scopes)
{
    if (!scopes)
        return;
    g_hash_table_unref(scopes->creations);
    g_hash_table_unref(scopes->present);
    g_hash_table_unref(scopes->obscure);
    g_hash_table_unref(scopes->interpreted);
    g_free(scopes);
}

static const struct stack *frames_at(const struct function_scopes *scopes, const struct call *call)
{
    return symbols_stack(scopes->threads->modules, &(struct call){.pc = call->pc}, 1, false);
}

static const struct frame *find_function(const struct stack *stack, const char *function)
{
    for (size_t i = 0; i < stack->count; i++)
        if (function_goes_by(stack->frames[i].function, function))
            return &stack->frames[i];
    return NULL;
}

static bool is_scope(const struct function_scopes *scopes, const char *function)
{
    FOR_EACH (const char, name, scopes->functions)
        if (function_goes_by(function, name))
            return true;
    return false;
}

/* Whether `frame` is an inlined call, and the function that holds it is now at `pc`, outside it. */
static bool has_left(const struct function_scopes *scopes, const struct call *call,
                     const struct frame *frame, uint64_t pc)
{
    const struct stack *then = frames_at(scopes, call),
                       *present = frames_at(scopes, &(struct call){.pc = pc});
    return frame->inlined && !find_function(present, frame->function) &&
           find_function(present, then->frames[then->count - 1].function);
}

/* `call` is followed by its caller. The same caller at the same depth means the same call, even if
 * that has gone on to another function by a tail call; only an inlined one can end inside it. */
static bool has_returned(const struct function_scopes *scopes, const struct call *call,
                         const struct frame *frame)
{
    const struct call *now = g_hash_table_lookup(scopes->present, (void *)call[1].sp);
    return !now || now[1].pc != call[1].pc || has_left(scopes, call, frame, now->pc);
}

static bool frame_has_gone(const struct function_scopes *scopes, const struct call *call)
{
    return has_returned(scopes, call, &(struct frame){.inlined = false});
}

static bool is_known_to_have_returned(const struct function_scopes *scopes,
                                      const struct creation *creation, size_t depth,
                                      const struct frame *frame)
{
    const struct call *call = &creation->trace.calls[depth];
    const struct remains *remains = &creation->remains;
    if (!g_hash_table_contains(scopes->obscure, (void *)creation->creator) ||
        !frame_has_gone(scopes, call))
        return has_returned(scopes, call, frame);
    return remains->returned &&
           (remains->returned[depth] ||
            (depth == remains->depth && has_left(scopes, call, frame, remains->pc)));
}

static const char *outlived_directly(const struct function_scopes *scopes,
                                     const struct creation *creation)
{
    /* A creator of 0 is a thread that the shim did not see start, and could be any of those. */
    const char *interpreted =
        creation->interpreted && creation->creator
            ? interpreted_call_ended(
                  creation->interpreted,
                  g_hash_table_lookup(scopes->interpreted, (void *)creation->creator),
                  scopes->functions)
            : NULL;
    if (interpreted)
        return interpreted;
    for (size_t i = 0; i < creation->owners && i + 1 < creation->trace.count; i++) {
        const struct call *call = &creation->trace.calls[i];
        const struct stack *stack = frames_at(scopes, call);
        for (const struct frame *frame = stack->frames; frame < stack->frames + stack->count;
             frame++)
            if (is_scope(scopes, frame->function) &&
                is_known_to_have_returned(scopes, creation, i, frame))
                return frame->function;
        /* A function that ends in a call leaves no frame, but its caller's code names it. */
        const char *callee = symbols_callee(scopes->threads->modules, call[1].pc);
        if (is_scope(scopes, callee) &&
            is_known_to_have_returned(scopes, creation, i, &(struct frame){.inlined = false}))
            return callee;
    }
    return NULL;
}

/* The outermost frame has no caller by which to tell whether it has returned. Another that is not
 * found now may be in the part of its thread's stack that cannot be unwound. */
static bool may_have_returned(const struct function_scopes *scopes, const struct creation *creation,
                              size_t depth, const struct frame *frame)
{
    const struct call *call = &creation->trace.calls[depth];
    const struct remains *remains = &creation->remains;
    if (depth + 1 == creation->trace.count)
        return !creation->trace.complete;
    if (remains->returned && depth >= remains->depth &&
        (depth > remains->depth || !frame->inlined ||
         find_function(frames_at(scopes, &(struct call){.pc = remains->pc}), frame->function)))
        return false;
    return frame_has_gone(scopes, call);
}

/* After a call through a pointer, nothing says which function made a tail call. */
static bool may_have_jumped(const struct function_scopes *scopes, const struct trace *trace,
                            size_t depth, const char *function)
{
    struct modules *modules = scopes->threads->modules;
    const struct call *call = &trace->calls[depth];
    return depth + 1 < trace->count && frame_has_gone(scopes, call) &&
           !symbols_callee(modules, call[1].pc) && symbols_may_jump_to(modules, call->pc, function);
}

/* The body of Rust's async function is a closure within it. */
static bool has_coroutine(const struct stack *stack, const char *function)
{
    for (const struct frame *frame = stack->frames; frame < stack->frames + stack->count; frame++) {
        const char *end =
            frame->of_coroutine && frame->function ? g_strrstr(frame->function, "::") : NULL;
        g_autofree char *outer = end ? g_strndup(frame->function, end - frame->function) : NULL;
        if (function_goes_by(outer, function))
            return true;
    }
    return false;
}

/* For a thread that has not been seen to outlive a call. */
static enum function_scopes_doubt doubt_about(const struct function_scopes *scopes,
                                              const struct creation *creation)
{
    const struct trace *trace = &creation->trace;
    if (creation->interpreted &&
        interpreted_has_coroutine(creation->interpreted, scopes->functions))
        return DOUBT_WHETHER_SUSPENDED;
    if (creation->interpreted &&
        interpreted_end_is_hidden(
            creation->interpreted,
            g_hash_table_lookup(scopes->interpreted, (void *)creation->creator), scopes->functions))
        return DOUBT_WHETHER_RETURNED;
    bool called = false;
    enum function_scopes_doubt unseen = DOUBT_NONE;
    for (size_t i = 0; i < creation->owners; i++) {
        const char *callee = i + 1 < trace->count
                                 ? symbols_callee(scopes->threads->modules, trace->calls[i + 1].pc)
                                 : NULL;
        FOR_EACH (const char, function, scopes->functions) {
            const struct stack *stack = frames_at(scopes, &trace->calls[i]);
            const struct frame *frame = find_function(stack, function);
            if (frame || function_goes_by(callee, function)) {
                if (may_have_returned(scopes, creation, i, frame ?: &(struct frame){0}))
                    return DOUBT_WHETHER_RETURNED;
                called = true;
            } else if (has_coroutine(stack, function)) {
                unseen = DOUBT_WHETHER_SUSPENDED;
            } else if (may_have_jumped(scopes, trace, i, function)) {
                unseen = MAX(unseen, DOUBT_WHETHER_JUMPED);
            } else if (symbols_may_be_inlined(scopes->threads->modules, trace->calls[i].pc,
                                              function)) {
                unseen = MAX(unseen, DOUBT_WHETHER_INLINED);
            }
        }
    }
    if (unseen != DOUBT_NONE && !called)
        return unseen;
    if (creation->interpreted)
        return creation->interpreted->cut ? DOUBT_WHETHER_CALLED : DOUBT_NONE;
    if (!creation->cut || !trace->count || is_singleton(creation))
        return DOUBT_NONE;
    const struct stack *outermost = frames_at(scopes, &trace->calls[trace->count - 1]);
    return find_function(outermost, "main") ? DOUBT_NONE : DOUBT_WHETHER_CALLED;
}

enum function_scopes_doubt function_scopes_doubt(const struct function_scopes *scopes)
{
    return scopes ? scopes->doubt : DOUBT_NONE;
}

const char *function_scopes_outlived(struct function_scopes *scopes,
                                     const struct thread_entry *thread)
{
    g_autoptr(GPtrArray) heirs = g_ptr_array_new();
    struct creation *creation =
        g_hash_table_lookup(scopes->creations, (void *)thread_entry_number(thread));
    while (creation && !creation->judged) {
        creation->judged = true;
        creation->outlived = outlived_directly(scopes, creation);
        if (creation->outlived)
            break;
        enum function_scopes_doubt doubt = doubt_about(scopes, creation);
        scopes->doubt = MAX(scopes->doubt, doubt);
        g_ptr_array_add(heirs, creation);
        if (is_singleton(creation))
            break;
        creation = g_hash_table_lookup(scopes->creations, (void *)creation->creator)
                       ?: g_hash_table_lookup(scopes->creations, (void *)creation->forebear);
    }
    const char *function = creation ? creation->outlived : NULL;
    FOR_EACH (struct creation, heir, heirs)
        heir->outlived = function;
    return function;
}
