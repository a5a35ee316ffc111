#include "base/spans.h"

GArray *spans_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct span));
}

void spans_add(GArray *spans, uint64_t start, uint64_t end, void *value)
{
    struct span span = {.range = {start, end}, .value = value};
    if (start && start < end)
        g_array_append_val(spans, span);
}

void spans_sort(GArray *spans)
{
    g_array_sort(spans, range_compare_starts);
    uint64_t reach = 0;
    for (size_t i = 0; i < spans->len; i++) {
        struct span *span = &g_array_index(spans, struct span, i);
        reach = span->reach = MAX(reach, span->range.end);
    }
}

static size_t count_starting_by(const GArray *spans, uint64_t address)
{
    size_t low = 0, high = spans->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (g_array_index(spans, struct span, middle).range.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct span *spans_find(const GArray *spans, uint64_t address, const struct span *previous)
{
    const struct span *all = (const struct span *)spans->data;
    size_t left = previous ? (size_t)(previous - all) : count_starting_by(spans, address);
    for (; left && all[left - 1].reach > address; left--)
        if (range_contains(all[left - 1].range, address))
            return &all[left - 1];
    return NULL;
}
