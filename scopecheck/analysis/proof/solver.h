/* Finds the threads that can ever run. It knows nothing of processes or of kinds of wait.
 *
 * A thread's wait ends in any one of its ways, and a way is open once all its needs are met. A need
 * is a number: either a thread's, which is met if that thread can run, or an object's, which is met
 * only if the caller says so. What no chain of open ways leads to stays unmet, as in a cycle.
 *
 * Each round takes time in proportion to the number of threads, objects, ways and needs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define SOLVER_NO_WAY G_MAXUINT

struct solver;

/* Threads are numbered from 0. They need not belong to one process. */
struct solver *solver_new(guint threads);
void solver_free(struct solver *solver);

/* These describe the waits, before the first round. Each returns a new number: objects follow the
 * threads, and ways count from 0. A way with no needs is always open. */
guint solver_add_object(struct solver *solver);
guint solver_add_way(struct solver *solver, guint thread, const guint *needs, size_t count);

/* Begins a round, in which nothing is met yet. */
void solver_restart(struct solver *solver);

/* Meets a need from the outset: only before the round's first solver_next, which acts on it. */
void solver_assume(struct solver *solver, guint need);

/* Meets an object's need at any time, and at once lets run the threads whose ways that opens. */
void solver_grant(struct solver *solver, guint object);

/* Gives each thread that can run, once, so that the caller may grant what that thread can reach.
 * When it returns false, no other thread can run without a further grant. */
bool solver_next(struct solver *solver, guint *thread);

bool solver_is_met(const struct solver *solver, guint need);

/* How many threads can run so far. */
guint solver_running(const struct solver *solver);

/* The first of a thread's ways that was open when it was found able to run, so that explanations
 * never go in circles. SOLVER_NO_WAY if it cannot run, or was assumed to. */
guint solver_way_taken(const struct solver *solver, guint thread);
