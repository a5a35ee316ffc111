/* An intrusive doubly linked list that is empty when zeroed. */
#pragma once

#include <stddef.h>

struct link {
    struct link *previous, *next;
};

struct list {
    struct link *first, *last;
};

#define CONTAINER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

static inline void list_append(struct list *list, struct link *link)
{
    *link = (struct link){.previous = list->last};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

static inline void list_remove(struct list *list, struct link *link)
{
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
}

static inline struct link *list_take_first(struct list *list)
{
    struct link *link = list->first;
    if (link) {
        list->first = link->next;
        *(link->next ? &link->next->previous : &list->last) = NULL;
    }
    return link;
}
