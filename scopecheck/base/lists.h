/* A hash table that keeps a GPtrArray under each pointer. */
#pragma once

#include <glib.h>

static inline GHashTable *lists_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

static inline void lists_add(GHashTable *lists, const void *key, const void *item)
{
    GPtrArray *list = g_hash_table_lookup(lists, key);
    if (!list)
        g_hash_table_insert(lists, (void *)key, list = g_ptr_array_new());
    g_ptr_array_add(list, (void *)item);
}

/* The list is empty if nothing was added. */
static inline const GPtrArray *lists_get(GHashTable *lists, const void *key)
{
    static const GPtrArray empty;
    const GPtrArray *list = g_hash_table_lookup(lists, key);
    return list ? list : &empty;
}
