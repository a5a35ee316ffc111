#include "memory.h"

#include "support/fixture.h"

#include <malloc.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum { GLOBAL_BYTES = 1 << 20, ALIGNMENT = 256, ENDLESS_PARTIES = 1000 };

static size_t primitive_bytes(enum primitive primitive)
{
    union primitive_memory *any = NULL;
    const size_t sizes[PRIMITIVES] = {
        sizeof any->semaphore, sizeof any->condition, sizeof any->barrier, sizeof(void *),
        sizeof any->mutex,     sizeof any->rwlock,    sizeof any->rwlock,
    };
    return sizes[primitive];
}

static size_t slots_offset(const struct node *node)
{
    return node->lead + primitive_bytes(node->primitive);
}

static size_t node_bytes(const struct node *node)
{
    return slots_offset(node) + (size_t)node->pointer_count * SLOT_BYTES + node->tail;
}

static char *allocate(const struct node *node, char *frame)
{
    static _Alignas(16) char globals[GLOBAL_BYTES];
    static _Atomic size_t globals_used;
    static _Thread_local _Alignas(16) char tls[SMALL_NODE_BYTES];

    size_t size = node_bytes(node);
    switch (node->home) {
    case HOME_FRAME:
        return frame;
    case HOME_TLS:
        return tls;
    case HOME_GLOBAL: {
        size_t end = atomic_fetch_add(&globals_used, size) + size;
        require(end <= sizeof globals);
        return globals + end - size;
    }
    case HOME_MAPPING:
        return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    case HOME_ALIGNED: {
        char *block = memalign(ALIGNMENT, size);
        return block ? memset(block, 0, malloc_usable_size(block)) : NULL;
    }
    default:
        return calloc(1, size);
    }
}

union primitive_memory *node_primitive(const struct node *node, char *memory)
{
    return (union primitive_memory *)(memory + node->lead);
}

char *node_create(const struct node *node, char *frame)
{
    char *memory = allocate(node, frame);
    require(memory && memory != MAP_FAILED);
    /* In glibc, zeroes are a fresh mutex, condition variable or rwlock. */
    if (node->primitive == SEMAPHORE)
        sem_init(&node_primitive(node, memory)->semaphore, 0, 0);
    if (node->primitive == BARRIER)
        pthread_barrier_init(&node_primitive(node, memory)->barrier, NULL, ENDLESS_PARTIES);
    return memory;
}

void *pointer_value(const struct plan *plan, char *const *memories, struct pointer pointer)
{
    if (pointer.to == NONE)
        return NULL;
    uintptr_t address = (uintptr_t)memories[pointer.to];
    /* The last word may lie just before another block, and so reach that too. */
    if (pointer.form == FORM_INTERIOR)
        address += pointer.salt % (node_bytes(&plan->nodes[pointer.to]) - sizeof(void *) ?: 1);
    if (pointer.form == FORM_LOW_TAG)
        address |= 1 + pointer.salt % 7;
    if (pointer.form == FORM_HIGH_TAG)
        address |= (uintptr_t)(1 + pointer.salt % UINT16_MAX) << 48;
    return (void *)address;
}

void node_store_pointers(const struct plan *plan, char *const *memories, int index)
{
    const struct node *node = &plan->nodes[index];
    for (int i = 0; i < node->pointer_count; i++) {
        struct pointer pointer = node->pointers[i];
        char *slot = memories[index] + slots_offset(node) + i * SLOT_BYTES;
        void *value = pointer_value(plan, memories, pointer);
        if (pointer.form == FORM_SHIFTED)
            value = (void *)((uintptr_t)value << 16 | (uint16_t)pointer.salt);
        memcpy(slot + (pointer.form == FORM_UNALIGNED ? 1 + pointer.salt % 7 : 0), &value,
               sizeof value);
    }
}
