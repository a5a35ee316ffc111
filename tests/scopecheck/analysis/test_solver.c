/* The solver by itself, with no process: which threads can run, and by which way. */
#include "analysis/proof/solver.h"
#include "support/suite.h"

#define ADD_WAY(solver, thread, ...)                             \
    solver_add_way(solver, thread, (const guint[]){__VA_ARGS__}, \
                   sizeof((const guint[]){__VA_ARGS__}) / sizeof(guint))

/* Returns how many threads it gave. */
static guint settle(struct solver *solver)
{
    guint count = 0;
    for (guint thread; solver_next(solver, &thread);)
        count++;
    return count;
}

START_TEST(a_cycle_is_stuck_beside_a_running_thread)
{
    enum { RUNNING, LEFT, RIGHT, BEHIND, THREADS };
    struct solver *solver = solver_new(THREADS);
    ADD_WAY(solver, LEFT, RIGHT);
    ADD_WAY(solver, RIGHT, LEFT);
    ADD_WAY(solver, BEHIND, RUNNING, LEFT);
    solver_restart(solver);
    solver_assume(solver, RUNNING);
    ck_assert_uint_eq(settle(solver), 1);
    ck_assert(solver_is_met(solver, RUNNING));
    ck_assert_uint_eq(solver_way_taken(solver, RUNNING), SOLVER_NO_WAY);
    solver_free(solver);
}
END_TEST

START_TEST(a_way_needs_all_of_its_needs)
{
    enum { OWNER, WAITER, THREADS };
    struct solver *solver = solver_new(THREADS);
    guint mutex = solver_add_object(solver);
    ADD_WAY(solver, WAITER, OWNER, mutex);
    for (int met = 3; met >= 0; met--) {
        solver_restart(solver);
        if (met & 1)
            solver_assume(solver, OWNER);
        if (met & 2)
            solver_assume(solver, mutex);
        settle(solver);
        ck_assert_int_eq(solver_is_met(solver, WAITER), met == 3);
    }
    solver_free(solver);
}
END_TEST

START_TEST(any_way_will_do_but_none_explains_itself)
{
    enum { CANCELLED, JOINER, THREADS };
    struct solver *solver = solver_new(THREADS);
    guint handle = solver_add_object(solver);
    ADD_WAY(solver, CANCELLED, JOINER);
    guint by_handle = ADD_WAY(solver, CANCELLED, handle);
    guint by_join = ADD_WAY(solver, JOINER, CANCELLED);
    solver_restart(solver);
    ck_assert_uint_eq(settle(solver), 0);
    solver_grant(solver, handle);
    ck_assert(solver_is_met(solver, CANCELLED));
    ck_assert_uint_eq(settle(solver), THREADS);
    ck_assert_uint_eq(solver_way_taken(solver, CANCELLED), by_handle);
    ck_assert_uint_eq(solver_way_taken(solver, JOINER), by_join);
    solver_free(solver);
}
END_TEST

START_TEST(the_first_open_way_is_taken)
{
    enum { RUNNING, JOINER, THREADS };
    struct solver *solver = solver_new(THREADS);
    guint handle = solver_add_object(solver);
    guint by_join = ADD_WAY(solver, JOINER, RUNNING);
    ADD_WAY(solver, JOINER, handle);
    solver_restart(solver);
    solver_assume(solver, RUNNING);
    solver_grant(solver, handle);
    ck_assert_uint_eq(solver_way_taken(solver, JOINER), by_join);
    solver_free(solver);
}
END_TEST

/* A solver that went over all ways, or all of one way's needs, for each thread would not finish. */
START_TEST(long_chains_and_wide_waits_are_solved)
{
    enum { CHAIN = 300000, NEEDS_ALL = CHAIN, NEEDS_ANY, STUCK, THREADS };
    struct solver *solver = solver_new(THREADS);
    g_autofree guint *all = g_new(guint, CHAIN);
    for (guint i = 0; i < CHAIN; i++) {
        all[i] = CHAIN - 1 - i;
        if (i + 1 < CHAIN)
            ADD_WAY(solver, i, i + 1);
        ADD_WAY(solver, NEEDS_ANY, i, STUCK);
    }
    solver_add_way(solver, NEEDS_ALL, all, CHAIN);
    solver_restart(solver);
    solver_assume(solver, CHAIN - 1);
    ck_assert_uint_eq(settle(solver), CHAIN + 1);
    ck_assert(solver_is_met(solver, NEEDS_ALL));
    ck_assert(!solver_is_met(solver, NEEDS_ANY));
    solver_free(solver);
}
END_TEST

enum { SEEDS = 3000, ROUNDS = 3, MAX_THREADS = 12, MAX_OBJECTS = 8, MAX_WAYS = 24, MAX_NEEDS = 3 };

/* Each set has one bit for each need. */
struct graph {
    guint threads, needs, ways;
    struct {
        guint thread;
        uint32_t needs;
    } way[MAX_WAYS];
    uint32_t reaches[MAX_THREADS]; /* the objects that a thread gets to if it runs */
};

static guint below(GRand *random, guint limit)
{
    return (guint)g_rand_int_range(random, 0, (gint32)limit);
}

/* About one in `odds` of the needs from `first` to `end`. */
static uint32_t some_needs(GRand *random, guint first, guint end, guint odds)
{
    uint32_t set = 0;
    for (guint need = first; need < end; need++)
        set |= (uint32_t)!below(random, odds) << need;
    return set;
}

static struct solver *make_graph(GRand *random, struct graph *graph)
{
    graph->needs = graph->threads = 1 + below(random, MAX_THREADS);
    struct solver *solver = solver_new(graph->threads);
    for (guint objects = below(random, MAX_OBJECTS + 1); objects; objects--)
        graph->needs = solver_add_object(solver) + 1;
    for (guint thread = 0; thread < graph->threads; thread++)
        graph->reaches[thread] = some_needs(random, graph->threads, graph->needs, 6);

    graph->ways = below(random, MAX_WAYS + 1);
    for (guint way = 0; way < graph->ways; way++) {
        guint needs[MAX_NEEDS], count = below(random, 20) ? 1 + below(random, MAX_NEEDS) : 0;
        graph->way[way].thread = below(random, graph->threads);
        for (guint i = 0; i < count; i++) {
            needs[i] = below(random, graph->needs);
            graph->way[way].needs |= 1U << needs[i];
        }
        solver_add_way(solver, graph->way[way].thread, needs, count);
    }
    return solver;
}

static uint32_t naive_fixed_point(const struct graph *graph, uint32_t met)
{
    for (uint32_t before = ~met; met != before;) {
        before = met;
        for (guint way = 0; way < graph->ways; way++)
            if (!(graph->way[way].needs & ~met))
                met |= 1U << graph->way[way].thread;
        for (guint thread = 0; thread < graph->threads; thread++)
            if (met >> thread & 1)
                met |= graph->reaches[thread];
    }
    return met;
}

/* Drives the solver as marking does, and checks that each thread comes after what it needed. */
static uint32_t solve(struct solver *solver, const struct graph *graph, uint32_t assumed)
{
    solver_restart(solver);
    for (guint need = 0; need < graph->needs; need++)
        if (assumed >> need & 1)
            solver_assume(solver, need);

    uint32_t met = assumed, given = 0;
    for (guint thread; solver_next(solver, &thread);) {
        guint way = solver_way_taken(solver, thread);
        bool explained = way == SOLVER_NO_WAY
                             ? assumed >> thread & 1
                             : graph->way[way].thread == thread && !(graph->way[way].needs & ~met);
        if (!explained || given >> thread & 1)
            ck_abort_msg("thread %u was given twice, or without a cause", thread);
        given |= 1U << thread;
        met |= given | graph->reaches[thread];
        for (guint object = graph->threads; object < graph->needs; object++)
            if (graph->reaches[thread] >> object & 1)
                solver_grant(solver, object);
    }
    for (guint need = 0; need < graph->needs; need++)
        if (solver_is_met(solver, need) != (met >> need & 1))
            ck_abort_msg("need %u is not as the threads that were given make it", need);
    ck_assert_uint_eq(solver_running(solver), __builtin_popcount(given));
    return met;
}

START_TEST(random_graphs_agree_with_a_naive_fixed_point)
{
    guint partly_stuck = 0;
    for (guint seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct graph graph = {0};
        struct solver *solver = make_graph(random, &graph);
        for (int round = 0; round < ROUNDS; round++) {
            uint32_t assumed = some_needs(random, 0, graph.needs, 5);
            uint32_t expected = naive_fixed_point(&graph, assumed);
            uint32_t found = solve(solver, &graph, assumed), threads = (1U << graph.threads) - 1;
            ck_assert_msg(found == expected, "seed %u: %#x, not %#x", seed, found, expected);
            partly_stuck += expected & ~assumed & threads && ~expected & threads;
        }
        solver_free(solver);
    }
    ck_assert_uint_gt(partly_stuck, SEEDS);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_cycle_is_stuck_beside_a_running_thread);
    tcase_add_test(tests, a_way_needs_all_of_its_needs);
    tcase_add_test(tests, any_way_will_do_but_none_explains_itself);
    tcase_add_test(tests, the_first_open_way_is_taken);
    tcase_add_test(tests, long_chains_and_wide_waits_are_solved);
    tcase_add_test(tests, random_graphs_agree_with_a_naive_fixed_point);
}
