#include "plan.h"

#include <stdlib.h>

static int below(int limit)
{
    return (int)(random() % limit);
}

static bool one_in(int odds)
{
    return below(odds) == 0;
}

static int weighted(const int *weights, int count)
{
    int total = 0, choice = 0;
    for (int i = 0; i < count; i++)
        total += weights[i];
    for (int draw = below(total); draw >= weights[choice]; choice++)
        draw -= weights[choice];
    return choice;
}

/* Whether the node still exists at the end, so that it may be pointed to and waited in. */
static bool lasts(const struct plan *plan, const struct node *node)
{
    if (node->home == HOME_FRAME || node->home == HOME_TLS)
        return !ends(&plan->threads[node->thread]);
    return node->home != HOME_FREED;
}

/* Mostly a block. The first block always lasts. */
static int draw_lasting_node(const struct plan *plan)
{
    for (;;) {
        int first = one_in(5) ? 0 : frame_of(plan->thread_count);
        int node = first + below(plan->node_count - first);
        if (lasts(plan, &plan->nodes[node]))
            return node;
    }
}

static struct pointer draw_pointer(int to)
{
    return (struct pointer){to, below(FORMS), (unsigned)random()};
}

static void add_pointer(struct node *from, struct pointer pointer)
{
    if (from->pointer_count < MAX_POINTERS)
        from->pointers[from->pointer_count++] = pointer;
}

static size_t draw_padding(enum home home, bool is_tail)
{
    enum { LARGE = 48 << 10, MMAP_THRESHOLD = 128 << 10 };
    if (home == HOME_MMAPPED)
        return (size_t)below(MMAP_THRESHOLD / 16) * 16 + (is_tail ? MMAP_THRESHOLD : 0);
    bool large = home == HOME_LARGE || (home >= HOME_ALIGNED && home != HOME_GLOBAL && one_in(3));
    return one_in(3) ? 0 : (size_t)below((large ? LARGE : MAX_SMALL_PADDING) / 16) * 16;
}

static void draw_node(struct plan *plan, int index)
{
    static const int homes[HOMES] = {
        [HOME_SMALL] = 10, [HOME_LARGE] = 3,  [HOME_MMAPPED] = 2, [HOME_ALIGNED] = 2,
        [HOME_FREED] = 3,  [HOME_GLOBAL] = 2, [HOME_MAPPING] = 1,
    };
    static const int primitives[PRIMITIVES] = {3, 3, 1, 2, 5, 2, 1};
    struct node *node = &plan->nodes[index];
    int first_block = frame_of(plan->thread_count);
    if (index < first_block) {
        node->thread = index / 2;
        node->home = index == frame_of(node->thread) ? HOME_FRAME : HOME_TLS;
    } else {
        node->thread = one_in(3) ? MAIN_THREAD : below(plan->thread_count);
        node->home = index == first_block ? HOME_SMALL : weighted(homes, HOMES);
    }
    node->lead = draw_padding(node->home, false);
    node->tail = draw_padding(node->home, true);
    node->primitive = lasts(plan, node) ? weighted(primitives, PRIMITIVES) : FUTEX;
    node->owner = NONE;
    if (node->primitive == MUTEX || node->primitive == WRITE_LOCK)
        node->owner = one_in(10) ? MAIN_THREAD : below(plan->thread_count);
    if (node->primitive == READ_LOCK)
        node->owner = MAIN_THREAD;
}

/* glibc refuses a second joiner, and a thread that joins itself or its own joiner. */
static bool may_join(const struct plan *plan, int joiner, int target)
{
    for (int i = 0; i < joiner; i++) {
        const struct thread *other = &plan->threads[i];
        if (other->role == JOINS &&
            (other->target == target || (i == target && other->target == joiner)))
            return false;
    }
    return target != joiner && !ends(&plan->threads[target]);
}

static void draw_wait(struct plan *plan, int index)
{
    struct thread *thread = &plan->threads[index];
    if (thread->role == JOINS) {
        thread->target = below(plan->thread_count);
        if (may_join(plan, index, thread->target))
            return;
        thread->role = WAITS;
    }
    if (thread->role != WAITS && thread->role != WAITS_TIMED)
        return;

    thread->target = draw_lasting_node(plan);
    const struct node *node = &plan->nodes[thread->target];
    thread->reads = node->primitive == WRITE_LOCK && one_in(2);
    bool refused = node->primitive == WRITE_LOCK && node->owner == index;
    if (refused || (thread->role == WAITS_TIMED && node->primitive != SEMAPHORE))
        thread->role = IDLES;
    else /* a waiter cannot help having such a pointer on its stack */
        add_pointer(&plan->nodes[frame_of(index)], (struct pointer){.to = thread->target});
}

void plan_draw(struct plan *plan, unsigned seed)
{
    static const int roles[ROLES] = {
        [WAITS] = 20,      [JOINS] = 4,         [WAITS_TIMED] = 2,   [IDLES] = 1,
        [ENDS_JOINED] = 1, [ENDS_DETACHED] = 1, [ENDS_UNJOINED] = 1,
    };
    srandom(seed);
    *plan = (struct plan){.thread_count = 1 + below(MAX_THREADS)};
    plan->node_count = frame_of(plan->thread_count) + 1 + below(MAX_BLOCKS);
    for (int i = 0; i < plan->thread_count; i++) {
        plan->threads[i].role = weighted(roles, ROLES);
        plan->threads[i].small_stack = one_in(2);
    }
    for (int i = 0; i < plan->node_count; i++)
        draw_node(plan, i);
    for (int i = 0; i < plan->thread_count; i++) {
        draw_wait(plan, i);
        bool has_extra = plan->threads[i].role != WAITS || one_in(4);
        plan->threads[i].extra = draw_pointer(has_extra ? draw_lasting_node(plan) : NONE);
    }

    for (int i = 0; i < plan->node_count; i++) {
        int owner = plan->nodes[i].owner;
        if (owner >= 0 && one_in(2))
            add_pointer(&plan->nodes[frame_of(owner)], draw_pointer(i));
    }
    for (int left = below(2 * plan->node_count); left > 0; left--) {
        struct node *from = &plan->nodes[below(plan->node_count)];
        add_pointer(from, draw_pointer(draw_lasting_node(plan)));
    }
}
