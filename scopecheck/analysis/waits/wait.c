#include "analysis/waits/wait.h"

struct way *wait_add_way(struct wait *wait, const char *says)
{
    struct way way = {g_array_new(FALSE, FALSE, sizeof(struct need)), says};
    g_array_append_val(wait->ways, way);
    return &g_array_index(wait->ways, struct way, wait->ways->len - 1);
}

void wait_add_need(struct way *way, struct need need)
{
    g_array_append_val(way->needs, need);
}

void wait_clear(struct wait *wait)
{
    g_clear_pointer(&wait->awaited, g_ptr_array_unref);
    if (!wait->ways)
        return;
    FOR_EACH_ELEMENT (const struct way, way, wait->ways)
        g_array_unref(way->needs);
    g_clear_pointer(&wait->ways, g_array_unref);
}
