#include "analysis/glibc/layouts.h"

const struct glibc_layout glibc_layouts[] = {
    {34, 34, .fast_bins = 10, .heap_header = 32, .cache_bins = 64, .may_hide_cancel_type = true},
    {35, 35, .fast_bins = 10, .heap_header = 48, .huge_pages_a_heap = 4, .cache_bins = 64,
     .may_hide_cancel_type = true},
    {36, 41, .fast_bins = 10, .heap_header = 48, .huge_pages_a_heap = 4, .cache_bins = 64},
    {42, 42, .fast_bins = 10, .heap_header = 48, .cache_bins = 76, .cache_counts_room = true},
    {43, 43, .heap_header = 48, .cache_bins = 76, .cache_counts_room = true,
     .big_chunk_shortfall = 16, .joins_on_state = true},
};

const size_t glibc_layout_count = sizeof glibc_layouts / sizeof *glibc_layouts;
