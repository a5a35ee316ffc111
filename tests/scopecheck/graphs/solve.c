/* The true answer: what can run is the least set that is closed under these rules. */
#include "plan.h"

/* Returns whether that is news. */
static bool reach(struct plan *plan, int index, int from)
{
    if (index == NONE || plan->nodes[index].reachable)
        return false;
    plan->nodes[index].reachable = true;
    plan->nodes[index].reached_from = from;
    return true;
}

static bool could_run(const struct plan *plan, const struct thread *thread)
{
    if (thread->role == JOINS)
        return plan->threads[thread->target].can_run;
    if (thread->role != WAITS)
        return !ends(thread);
    const struct node *node = &plan->nodes[thread->target];
    return node->reachable && (node->owner < 0 || plan->threads[node->owner].can_run);
}

static bool step(struct plan *plan)
{
    bool changed = false;
    for (int i = 0; i < plan->node_count; i++) {
        const struct node *node = &plan->nodes[i];
        if (node->home == HOME_GLOBAL || node->home == HOME_MAPPING)
            changed |= reach(plan, i, NONE);
        for (int p = 0; node->reachable && p < node->pointer_count; p++)
            changed |= reach(plan, node->pointers[p].to, i);
    }
    for (int i = 0; i < plan->thread_count; i++) {
        struct thread *thread = &plan->threads[i];
        if (!thread->can_run && could_run(plan, thread)) {
            thread->can_run = changed = true;
            reach(plan, frame_of(i), NONE);
            reach(plan, tls_of(i), NONE);
        }
        if (thread->can_run || thread->role == ENDS_UNJOINED)
            changed |= reach(plan, thread->extra.to, NONE);
    }
    return changed;
}

void plan_solve(struct plan *plan)
{
    while (step(plan))
        continue;
}

const char *plan_verdict(const struct plan *plan, int index)
{
    const struct thread *thread = &plan->threads[index];
    if (ends(thread))
        return thread->role == ENDS_UNJOINED ? "unjoined" : NULL;
    return thread->can_run ? "outlived" : "leaked";
}

static const char *const role_names[ROLES] = {
    "waits", "joins", "waits timed", "idles", "ends joined", "ends detached", "ends unjoined"};
static const char *const home_names[HOMES] = {"frame",   "TLS",   "small",  "large",  "mmapped",
                                              "aligned", "freed", "global", "mapping"};
static const char *const primitive_names[PRIMITIVES] = {
    "semaphore", "condition", "barrier", "futex", "mutex", "write lock", "read lock"};
static const char *const form_names[FORMS] = {"base",        "interior",  "low-tagged",
                                              "high-tagged", "unaligned", "shifted"};

static void explain_node(const struct plan *plan, int index, FILE *out)
{
    const struct node *node = &plan->nodes[index];
    (void)fprintf(out, " %s node %d", home_names[node->home], index);
    if (!node->reachable)
        return;
    if (node->reached_from != NONE) {
        const struct pointer *pointer = plan->nodes[node->reached_from].pointers;
        while (pointer->to != index)
            pointer++;
        (void)fprintf(out, " <- %s pointer in", form_names[pointer->form]);
        explain_node(plan, node->reached_from, out);
        return;
    }
    for (int i = 0; i < plan->thread_count; i++) {
        const struct thread *thread = &plan->threads[i];
        if (thread->extra.to == index && (thread->can_run || thread->role == ENDS_UNJOINED))
            (void)fprintf(out, " <- %s extra pointer of thread %d, which %s",
                          form_names[thread->extra.form], i, role_names[thread->role]);
    }
}

void plan_explain(const struct plan *plan, int index, FILE *out)
{
    const struct thread *thread = &plan->threads[index];
    (void)fprintf(out, "thread %d %s", index, role_names[thread->role]);
    if (thread->role == JOINS)
        (void)fprintf(out, " thread %d", thread->target);
    if (thread->role != WAITS)
        return;
    const struct node *node = &plan->nodes[thread->target];
    (void)fprintf(out, " for a %s", primitive_names[node->primitive]);
    if (node->owner >= 0)
        (void)fprintf(out, " of thread %d, which %s,", node->owner,
                      role_names[plan->threads[node->owner].role]);
    (void)fprintf(out, " in %s", node->reachable ? "the" : "the unreachable");
    explain_node(plan, thread->target, out);
}
