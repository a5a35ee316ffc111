#include "analysis/proof/wait_graph.h"

/* What to say of a thread that can take a way: what met its object if it has one, or else this. */
struct story {
    const struct object *object;
    const char *says;
};

static void add_way(struct wait_graph *graph, const struct thread_entry *thread,
                    const struct way *way)
{
    struct story story = {.says = way->says};
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(guint));
    FOR_EACH_ELEMENT (const struct need, need, way->needs) {
        if (need->kind == NEED_THREAD) {
            g_array_append_val(numbers, need->thread->index);
            continue;
        }
        struct object *object = g_new(struct object, 1);
        *object = (struct object){need, solver_add_object(graph->solver), .thread = thread};
        g_ptr_array_add(graph->objects, object);
        g_array_append_val(numbers, object->number);
        story.object = object;
    }
    solver_add_way(graph->solver, thread->index, (const guint *)numbers->data, numbers->len);
    g_array_append_val(graph->stories, story);
}

static bool runs_by_itself(const struct wait_graph *graph, const struct thread_entry *thread)
{
    const struct wait *wait = waits_of(graph->waits, thread);
    return !thread->finished && !wait->ways && !wait->idle;
}

void wait_graph_init(struct wait_graph *graph, const struct thread_table *threads,
                     const struct waits *waits, struct history *history)
{
    *graph = (struct wait_graph){
        .threads = threads,
        .waits = waits,
        .history = history,
        .solver = solver_new(threads->entries->len),
        .objects = g_ptr_array_new_with_free_func(g_free),
        .stories = g_array_new(FALSE, FALSE, sizeof(struct story)),
        .anything_runs = waits->handlers_can_run,
    };
    FOR_EACH (const struct thread_entry, thread, threads->entries) {
        const GArray *ways =
            history_has_proven(history, thread) ? NULL : waits_of(waits, thread)->ways;
        for (guint i = 0; ways && i < ways->len; i++)
            add_way(graph, thread, &g_array_index(ways, struct way, i));
        graph->anything_runs |= runs_by_itself(graph, thread);
    }
}

void wait_graph_clear(struct wait_graph *graph)
{
    solver_free(graph->solver);
    g_ptr_array_unref(graph->objects);
    g_array_unref(graph->stories);
}

void wait_graph_restart(struct wait_graph *graph)
{
    solver_restart(graph->solver);
    FOR_EACH (const struct thread_entry, thread, graph->threads->entries)
        if (runs_by_itself(graph, thread))
            solver_assume(graph->solver, thread->index);
    /* Any code can give an idle thread work. */
    FOR_EACH (const struct thread_entry, thread, graph->threads->entries)
        if (graph->anything_runs && waits_of(graph->waits, thread)->idle)
            solver_assume(graph->solver, thread->index);
}

void wait_graph_assume(struct wait_graph *graph, struct object *object, const char *why)
{
    object->waker = (struct waker){.says = why};
    solver_assume(graph->solver, object->number);
}

void wait_graph_grant(struct wait_graph *graph, struct object *object, struct waker waker)
{
    object->waker = waker;
    solver_grant(graph->solver, object->number);
}

void wait_graph_settle(struct wait_graph *graph)
{
    guint thread;
    while (solver_next(graph->solver, &thread))
        continue;
}

bool wait_graph_is_unmapped(const struct wait_graph *graph, const struct object *object)
{
    return object->need->kind == NEED_BLOCK && !object->need->open_to_all &&
           !memory_mapping_at(graph->threads->snapshot->memory, object->need->address);
}

void wait_graph_assume_all(struct wait_graph *graph, const char *why)
{
    wait_graph_restart(graph);
    FOR_EACH (struct object, object, graph->objects)
        if (graph->anything_runs && !wait_graph_is_unmapped(graph, object))
            wait_graph_assume(graph, object, why);
    wait_graph_settle(graph);
    graph->most_running = solver_running(graph->solver);
}

void wait_graph_conclude(const struct wait_graph *graph, struct conclusions *conclusions)
{
    FOR_EACH (const struct thread_entry, thread, graph->threads->entries) {
        struct conclusion *conclusion = &conclusions->by_thread[thread->index];
        guint way = solver_way_taken(graph->solver, thread->index);
        conclusion->stuck =
            waits_of(graph->waits, thread)->ways && !solver_is_met(graph->solver, thread->index);
        if (way == SOLVER_NO_WAY)
            continue;
        const struct story *story = &g_array_index(graph->stories, struct story, way);
        conclusion->waker =
            story->object ? story->object->waker : (struct waker){.says = story->says};
    }
}
