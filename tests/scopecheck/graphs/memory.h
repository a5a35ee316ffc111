/* Gives the nodes of a plan their memory. */
#pragma once

#include "plan.h"

#include <pthread.h>
#include <semaphore.h>

union primitive_memory {
    sem_t semaphore;
    struct {
        pthread_mutex_t mutex;
        pthread_cond_t changed;
    } condition;
    pthread_barrier_t barrier;
    unsigned futex;
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
};

/* A slot has room for a pointer at any offset in its first word. */
enum { SLOT_BYTES = 16 };
enum {
    SMALL_NODE_BYTES =
        sizeof(union primitive_memory) + MAX_POINTERS * SLOT_BYTES + 2 * MAX_SMALL_PADDING
};

/* Returns the node's memory, with its primitive ready. `frame` is the calling thread's. */
char *node_create(const struct node *node, char *frame);

union primitive_memory *node_primitive(const struct node *node, char *memory);

/* `memories` has the memory of each node. */
void *pointer_value(const struct plan *plan, char *const *memories, struct pointer pointer);
void node_store_pointers(const struct plan *plan, char *const *memories, int index);
