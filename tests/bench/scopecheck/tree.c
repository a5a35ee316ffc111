#include "tree.h"

#include <err.h>
#include <stdlib.h>

struct node {
    struct node *left, *right;
    long payload[6];
};

static struct node *volatile root;

static void *allocate(size_t count, size_t size)
{
    void *block = calloc(count, size);
    if (!block)
        err(1, "calloc");
    return block;
}

size_t tree_grow(size_t megabytes, bool shuffled)
{
    size_t count = (megabytes << 20) / sizeof(struct node);
    if (count == 0)
        return 0;
    struct node **nodes = allocate(count, sizeof(void *));
    for (size_t i = 0; i < count; i++)
        nodes[i] = allocate(1, sizeof(struct node));
    for (size_t i = count - 1; shuffled && i > 0; i--) {
        size_t other = (size_t)lrand48() % (i + 1);
        struct node *node = nodes[i];
        nodes[i] = nodes[other];
        nodes[other] = node;
    }
    for (size_t i = 1; i < count; i++) {
        struct node *parent = nodes[(i - 1) / 2];
        *(i % 2 ? &parent->left : &parent->right) = nodes[i];
    }
    root = nodes[0];
    free(nodes);
    return count;
}
