/* An index of address ranges that may overlap, as those of symbols and debug information do. */
#pragma once

#include "base/ranges.h"

struct span {
    struct range range;
    uint64_t reach; /* the greatest end of this span and all before it */
    void *value;
};

GArray *spans_new(void);

/* Drops empty ranges, and those at 0, where linkers leave the code that they discard. */
void spans_add(GArray *spans, uint64_t start, uint64_t end, void *value);

/* Call it after the last addition. */
void spans_sort(GArray *spans);

/* The spans that hold `address`, latest start first: pass NULL, then the previous result. */
const struct span *spans_find(const GArray *spans, uint64_t address, const struct span *previous);
