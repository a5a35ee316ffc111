#include "analysis/proof/solver.h"

/* A thread or an object. Its lists hold the numbers of ways, and are NULL while empty. */
struct node {
    bool met;
    guint way_taken;
    GArray *ways, *needed_by;
};

/* Its needs are those from `first` to `end` in the solver's list. */
struct solver_way {
    guint thread, first, end;
    guint unmet; /* all before this one are met, and need never be looked at again */
};

struct solver {
    guint threads;
    GArray *nodes, *ways, *needs;

    bool started;    /* this round has had its solver_next */
    GArray *running; /* the threads that can run, in the order in which they were found */
    guint given;     /* how many of them solver_next has given */
};

static struct node *node_at(const struct solver *solver, guint need)
{
    return &g_array_index(solver->nodes, struct node, need);
}

static struct solver_way *way_at(const struct solver *solver, guint way)
{
    return &g_array_index(solver->ways, struct solver_way, way);
}

static void clear_node(void *pointer)
{
    struct node *node = pointer;
    g_clear_pointer(&node->ways, g_array_unref);
    g_clear_pointer(&node->needed_by, g_array_unref);
}

struct solver *solver_new(guint threads)
{
    struct solver *solver = g_new(struct solver, 1);
    *solver = (struct solver){
        .threads = threads,
        .nodes = g_array_new(FALSE, TRUE, sizeof(struct node)),
        .ways = g_array_new(FALSE, FALSE, sizeof(struct solver_way)),
        .needs = g_array_new(FALSE, FALSE, sizeof(guint)),
        .running = g_array_new(FALSE, FALSE, sizeof(guint)),
    };
    g_array_set_clear_func(solver->nodes, clear_node);
    g_array_set_size(solver->nodes, threads);
    return solver;
}

void solver_free(struct solver *solver)
{
    if (!solver)
        return;
    g_array_unref(solver->nodes);
    g_array_unref(solver->ways);
    g_array_unref(solver->needs);
    g_array_unref(solver->running);
    g_free(solver);
}

guint solver_add_object(struct solver *solver)
{
    g_array_set_size(solver->nodes, solver->nodes->len + 1);
    return solver->nodes->len - 1;
}

static void list_add(GArray **list, guint way)
{
    if (!*list)
        *list = g_array_new(FALSE, FALSE, sizeof way);
    g_array_append_val(*list, way);
}

guint solver_add_way(struct solver *solver, guint thread, const guint *needs, size_t count)
{
    guint number = solver->ways->len;
    struct solver_way way = {thread, solver->needs->len, .end = solver->needs->len + count};
    g_array_append_val(solver->ways, way);
    g_array_append_vals(solver->needs, needs, count);
    list_add(&node_at(solver, thread)->ways, number);
    for (size_t i = 0; i < count; i++)
        list_add(&node_at(solver, needs[i])->needed_by, number);
    return number;
}

void solver_restart(struct solver *solver)
{
    for (guint need = 0; need < solver->nodes->len; need++) {
        node_at(solver, need)->met = false;
        node_at(solver, need)->way_taken = SOLVER_NO_WAY;
    }
    for (guint way = 0; way < solver->ways->len; way++)
        way_at(solver, way)->unmet = way_at(solver, way)->first;
    g_array_set_size(solver->running, 0);
    solver->given = 0;
    solver->started = false;
}

static void meet(struct solver *solver, guint need)
{
    if (need < solver->threads && !solver_is_met(solver, need))
        g_array_append_val(solver->running, need);
    node_at(solver, need)->met = true;
}

static bool is_open(const struct solver *solver, guint number)
{
    struct solver_way *way = way_at(solver, number);
    while (way->unmet < way->end &&
           solver_is_met(solver, g_array_index(solver->needs, guint, way->unmet)))
        way->unmet++;
    return way->unmet == way->end;
}

/* The rule at the heart of it all. */
static void try_way(struct solver *solver, guint way)
{
    guint number = way_at(solver, way)->thread;
    struct node *thread = node_at(solver, number);
    if (thread->met || !is_open(solver, way))
        return;
    const guint *first_open = &g_array_index(thread->ways, guint, 0);
    while (!is_open(solver, *first_open))
        first_open++;
    thread->way_taken = *first_open;
    meet(solver, number);
}

static void try_ways_that_need(struct solver *solver, guint need)
{
    const GArray *ways = node_at(solver, need)->needed_by;
    for (guint i = 0; ways && i < ways->len; i++)
        try_way(solver, g_array_index(ways, guint, i));
}

void solver_assume(struct solver *solver, guint need)
{
    g_assert(!solver->started);
    meet(solver, need);
}

void solver_grant(struct solver *solver, guint object)
{
    if (solver_is_met(solver, object))
        return;
    meet(solver, object);
    try_ways_that_need(solver, object);
}

bool solver_next(struct solver *solver, guint *thread)
{
    for (guint way = 0; !solver->started && way < solver->ways->len; way++)
        try_way(solver, way);
    solver->started = true;
    if (solver->given == solver->running->len)
        return false;
    *thread = g_array_index(solver->running, guint, solver->given++);
    try_ways_that_need(solver, *thread);
    return true;
}

bool solver_is_met(const struct solver *solver, guint need)
{
    return node_at(solver, need)->met;
}

guint solver_running(const struct solver *solver)
{
    return solver->running->len;
}

guint solver_way_taken(const struct solver *solver, guint thread)
{
    return node_at(solver, thread)->way_taken;
}
