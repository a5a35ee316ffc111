#include "analysis/threads/tcb_list.h"

#include <stdlib.h>

static int compare_addresses(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

void tcb_list_sort(struct tcb_list *list)
{
    g_array_sort(list->all, compare_addresses);
}

const struct tcb *tcb_list_find(const struct tcb_list *list, uint64_t address)
{
    if (!list->all->len)
        return NULL;
    return bsearch(&address, list->all->data, list->all->len, sizeof(struct tcb),
                   compare_addresses);
}
