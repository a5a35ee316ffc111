#include "tree.h"

#include "support/fixture.h"

#include <malloc.h>

struct node {
    struct node *left, *right;
    long payload[6];
};

static struct node *volatile root;
static uintptr_t last_inverted; /* so that it is no short cut */

struct share {
    struct node **nodes;
    size_t count, node_bytes;
    pthread_t thread;
    pthread_barrier_t *all_done;
};

static void *allocate_share(void *argument)
{
    const struct share *share = argument;
    for (size_t i = 0; i < share->count; i++) {
        struct node *node = share->nodes[i] = calloc(1, share->node_bytes);
        require(node);
        memset(node + 1, 'x', share->node_bytes - sizeof *node);
    }
    if (share->all_done) /* a thread that ends hands its arena to the next */
        pthread_barrier_wait(share->all_done);
    return NULL;
}

static void allocate_in_arenas(struct share whole, size_t arenas)
{
    pthread_barrier_t all_done;
    struct share *shares = calloc(arenas, sizeof *shares);
    require(shares && !pthread_barrier_init(&all_done, NULL, arenas));
    mallopt(M_ARENA_MAX, (int)arenas + 1);
    for (size_t i = 0; i < arenas; i++) {
        size_t from = whole.count * i / arenas, to = whole.count * (i + 1) / arenas;
        shares[i] = (struct share){whole.nodes + from, to - from, whole.node_bytes, 0, &all_done};
        shares[i].thread = start(allocate_share, &shares[i]);
    }
    for (size_t i = 0; i < arenas; i++)
        pthread_join(shares[i].thread, NULL);
    free(shares);
}

size_t tree_grow(const struct tree_shape *shape)
{
    size_t node_bytes = (size_t)shape->node_bytes ?: sizeof(struct node);
    size_t count = ((size_t)shape->megabytes << 20) / node_bytes;
    if (count == 0)
        return 0;
    struct node **nodes = calloc(count, sizeof(void *));
    require(nodes && node_bytes >= sizeof(struct node));
    struct share whole = {nodes, count, .node_bytes = node_bytes};
    if (shape->arenas)
        allocate_in_arenas(whole, shape->arenas);
    else
        allocate_share(&whole);

    for (size_t i = count - 1; shape->shuffled && i > 0; i--) {
        size_t other = (size_t)lrand48() % (i + 1);
        struct node *node = nodes[i];
        nodes[i] = nodes[other];
        nodes[other] = node;
    }
    for (size_t i = 1; i < count; i++) {
        struct node *parent = nodes[shape->list ? i - 1 : (i - 1) / 2];
        require(parent);
        *(shape->list || i % 2 ? &parent->left : &parent->right) = nodes[i];
    }
    root = nodes[0];
    last_inverted = ~(uintptr_t)nodes[count - 1];
    free(nodes);
    return count;
}

void tree_hang(void *block)
{
    ((struct node *)~last_inverted)->left = block;
}
