#include "analysis/threads/code_walk.h"

#include "target/symbols/calls.h"
#include "target/symbols/symbols.h"

enum { CALLEE_DEPTH = 2, MAX_STEPS_IN_CALLEE = 256 };

/* The function that the instruction at `address` leads to, in any module; or "". */
static const char *callee_at(const struct thread_table *threads, uint64_t address)
{
    uint64_t callee = calls_or_jumps_to(threads->snapshot->memory, threads->modules, address);
    const struct module *module = modules_at(threads->modules, callee);
    if (!module)
        return "";
    return (module == modules_at(threads->modules, address)
                ? symbols_function(threads->modules, callee)
                : module_export_at(module, callee))
               ?: "";
}

static struct cpu_step read_step(const struct thread_table *threads, uint64_t address,
                                 uint8_t code[CPU_STEP_BYTES])
{
    struct memory *memory = threads->snapshot->memory;
    if (memory_peek(memory, address, code, CPU_STEP_BYTES))
        return cpu_step(code);
    memset(code, 0, CPU_STEP_BYTES); /* the code may end within that many bytes */
    return memory_read(memory, address, code, CPU_STEP_BYTES)
               ? cpu_step(code)
               : (struct cpu_step){.flow = CPU_TRAPS};
}

static bool are_in_one_function(const struct thread_table *threads, uint64_t one, uint64_t other)
{
    return unwind_function_start(threads->unwinder, one) ==
           unwind_function_start(threads->unwinder, other);
}

static bool is_known_not_to_return(const char *callee)
{
    static const char *const names[] = {"abort",          "exit",          "_exit",
                                        "__assert_fail",  "__cxa_throw",   "__stack_chk_fail",
                                        "_Unwind_Resume", "__cxa_rethrow", NULL};
    return g_strv_contains(names, callee) || strstr(callee, "__throw_") ||
           strstr(callee, "__glibcxx_assert_fail") || g_str_has_prefix(callee, "__cxa_throw_") ||
           g_str_has_prefix(callee, "g_assertion_message_expr");
}

struct code_walk code_walk_from(const struct thread_table *threads, uint64_t address)
{
    struct code_walk walk = {threads, g_hash_table_new(NULL, NULL), .ahead = g_ptr_array_new()};
    g_ptr_array_add(walk.ahead, (void *)address);
    return walk;
}

void code_walk_clear(struct code_walk *walk)
{
    g_hash_table_unref(walk->seen);
    g_ptr_array_unref(walk->ahead);
}

bool code_walk_next(struct code_walk *walk)
{
    do {
        if (!walk->ahead->len)
            return false;
        walk->at = (uintptr_t)g_ptr_array_steal_index(walk->ahead, walk->ahead->len - 1);
    } while (!walk->at || !g_hash_table_add(walk->seen, (void *)walk->at));
    walk->step = read_step(walk->threads, walk->at, walk->code);
    walk->callee = callee_at(walk->threads, walk->at);
    return true;
}

bool code_walk_exceeds(const struct code_walk *walk, guint steps)
{
    return g_hash_table_size(walk->seen) > steps;
}

bool code_walk_loses_way(const struct code_walk *walk)
{
    return walk->step.flow == CPU_ONLY_JUMPS && !cpu_jump_target(walk->code, walk->at);
}

static void go_on(struct code_walk *walk, int depth);

/* NOLINTBEGIN(misc-no-recursion): `depth` bounds it */

/* As one that reports an error, and ends in a call to abort or to throw. */
static bool has_no_way_back(const struct thread_table *threads, uint64_t function, int depth)
{
    CODE_WALK(walk, threads, function);
    while (code_walk_next(&walk)) {
        if (walk.step.flow == CPU_RETURNS || walk.step.flow == CPU_TRAPS ||
            code_walk_loses_way(&walk) || code_walk_exceeds(&walk, MAX_STEPS_IN_CALLEE))
            return false;
        go_on(&walk, depth);
    }
    return true;
}

/* Functions share their callees, so each is walked once for each depth. */
static bool never_returns(const struct thread_table *threads, uint64_t function, int depth)
{
    GHashTable *known = modules_table(threads->modules, "never returns");
    void *key = (void *)(function * CALLEE_DEPTH + depth), *answer;
    if (!g_hash_table_lookup_extended(known, key, NULL, &answer))
        g_hash_table_insert(known, key,
                            answer = GINT_TO_POINTER(has_no_way_back(threads, function, depth)));
    return answer;
}

/* An import that is not bound yet has no name, and has not run. */
static bool calls_unbound_import(const struct code_walk *walk, uint64_t callee)
{
    const struct modules *modules = walk->threads->modules;
    return !*walk->callee && callee != cpu_callee(walk->code, walk->at).address &&
           modules_at(modules, callee) == modules_at(modules, walk->at);
}

/* Whether the instruction is a call from which the program has never come back, so that what
 * follows may be unrelated code. */
static bool is_dead_end(const struct code_walk *walk, int depth)
{
    const struct thread_table *threads = walk->threads;
    uint64_t callee = calls_destination(threads->snapshot->memory, threads->modules, walk->at);
    return callee && (calls_unbound_import(walk, callee) || is_known_not_to_return(walk->callee) ||
                      !are_in_one_function(threads, walk->at, walk->at + walk->step.size) ||
                      (depth && never_returns(threads, callee, depth - 1)));
}

/* Looks `depth` calls deep for one that does not return. */
static void go_on(struct code_walk *walk, int depth)
{
    if (walk->step.flow == CPU_TRAPS || walk->step.flow == CPU_RETURNS)
        return;
    g_ptr_array_add(walk->ahead, (void *)cpu_jump_target(walk->code, walk->at));
    if (walk->step.flow == CPU_GOES_ON && !is_dead_end(walk, depth))
        g_ptr_array_add(walk->ahead, (void *)(walk->at + walk->step.size));
}

/* NOLINTEND(misc-no-recursion) */

void code_walk_on(struct code_walk *walk)
{
    go_on(walk, CALLEE_DEPTH);
}
