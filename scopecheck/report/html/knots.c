#include "report/html/knots.h"

/* A leaked thread. */
struct node {
    const struct finding *finding;
    struct node *next;   /* that it waits for */
    struct node *anchor; /* the thread of the core that it leads to; itself if it is one */
    struct knot *knot;   /* for a thread of the core */
    guint place;         /* in the core */
    bool visited;
};

bool owner_is_gone(const struct finding *finding)
{
    return finding->reason == REASON_DEAD_OWNER || finding->reason == REASON_FORK;
}

static void knot_free(void *data)
{
    struct knot *knot = data;
    g_ptr_array_unref(knot->core);
    g_array_unref(knot->queues);
    g_free(knot);
}

static GArray *nodes_of(const struct section *section)
{
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(struct node));
    for (guint g = 0; g < section->groups->len; g++) {
        const struct group *group = section->groups->pdata[g];
        for (guint m = 0; group->first->verdict == VERDICT_LEAKED && m < group->members->len; m++)
            g_array_append_vals(nodes, &(struct node){.finding = group->members->pdata[m]}, 1);
    }

    struct node *all = (struct node *)nodes->data;
    g_autoptr(GHashTable) by_tid = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < nodes->len; i++)
        g_hash_table_insert(by_tid, GINT_TO_POINTER(all[i].finding->tid), &all[i]);
    for (guint i = 0; i < nodes->len; i++)
        if (all[i].finding->waits_for && !owner_is_gone(all[i].finding))
            all[i].next = g_hash_table_lookup(by_tid, GINT_TO_POINTER(all[i].finding->waits_for));
    return nodes;
}

static struct knot *knot_new(struct node *first)
{
    struct knot *knot = g_new(struct knot, 1);
    *knot = (struct knot){.core = g_ptr_array_new(),
                          .cycle = first->next != NULL,
                          .queues = g_array_new(FALSE, FALSE, sizeof(struct queue))};
    for (struct node *node = first; node && !node->anchor; node = node->next) {
        node->anchor = node;
        node->knot = knot;
        node->place = knot->core->len;
        g_ptr_array_add(knot->core, (void *)node->finding);
    }
    return knot;
}

/* Follows the waits from `start` to a core, which it adds to `knots` if it is new. */
static void find_anchor(struct node *start, GPtrArray *knots)
{
    struct node *end = start;
    for (; !end->visited && end->next; end = end->next)
        end->visited = true;
    end->visited = true;
    if (!end->anchor)
        g_ptr_array_add(knots, knot_new(end));
    for (struct node *node = start; !node->anchor; node = node->next)
        node->anchor = end->anchor;
}

static void enqueue(const struct section *section, const struct node *node, GHashTable *known)
{
    GArray *queues = node->anchor->knot->queues;
    bool direct = node->next == node->anchor;
    char *key = g_strdup_printf("%p %u %d", (void *)node->anchor,
                                section_group(section, node->finding), direct);
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));
    if (!count) {
        struct queue queue = {node->finding, 0, node->anchor->place, direct};
        count = g_array_append_val(queues, queue)->len;
    }
    g_hash_table_insert(known, key, GUINT_TO_POINTER(count));
    g_array_index(queues, struct queue, count - 1).threads++;
}

static int compare_queues(const void *left, const void *right)
{
    return COMPARE(((const struct queue *)right)->threads, ((const struct queue *)left)->threads);
}

static bool is_worth_drawing(const struct knot *knot)
{
    const struct finding *first = knot->core->pdata[0];
    return !first->suppressed && (knot->cycle || knot->queues->len || owner_is_gone(first));
}

GPtrArray *knots_of(const struct section *section)
{
    g_autoptr(GArray) nodes = nodes_of(section);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < nodes->len; i++) {
        struct node *node = &g_array_index(nodes, struct node, i);
        find_anchor(node, all);
        if (node->anchor != node)
            enqueue(section, node, known);
    }

    GPtrArray *distinct = g_ptr_array_new_with_free_func(knot_free);
    g_autoptr(GHashTable) by_shape = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < all->len; i++) {
        struct knot *knot = all->pdata[i];
        g_autofree char *shape =
            g_strdup_printf("%u %u %u", section_group(section, knot->core->pdata[0]),
                            knot->core->len, knot->queues->len);
        struct knot *same = g_hash_table_lookup(by_shape, shape);
        if (same)
            same->alike++;
        if (same || !is_worth_drawing(knot)) {
            knot_free(knot);
            continue;
        }
        g_array_sort(knot->queues, compare_queues);
        g_hash_table_insert(by_shape, g_steal_pointer(&shape), knot);
        g_ptr_array_add(distinct, knot);
    }
    return distinct;
}
