#include "analysis/survey.h"

#include "analysis/heap.h"
#include "analysis/sweep.h"

#include <string.h>

enum { WORDS = CPU_PAGE / sizeof(uint64_t) };

/* Blocks lie in two clusters far apart, around the program break and below the first stack. A word
 * outside both is no pointer to one. */
struct clusters {
    uint64_t start[2], size[2];
};

struct surveyor {
    struct clusters clusters;
    GArray *areas;
};

static bool may_hold_blocks(const struct mapping *mapping)
{
    return !mapping->path[0] || (mapping->path[0] == '[' && mapping->writable);
}

static struct clusters find_clusters(const GArray *mappings)
{
    struct range all = {0}, widest_gap = {0};
    FOR_EACH_ELEMENT (const struct mapping, mapping, mappings) {
        if (!may_hold_blocks(mapping))
            continue;
        if (!all.end)
            all.start = widest_gap.start = widest_gap.end = mapping->range.start;
        else if (mapping->range.start - all.end > widest_gap.end - widest_gap.start)
            widest_gap = (struct range){all.end, mapping->range.start};
        all.end = mapping->range.end;
    }
    /* One more, for a pointer just past the end of a block. */
    return (struct clusters){{all.start, widest_gap.end},
                             {widest_gap.start - all.start + 1, all.end - widest_gap.end + 1}};
}

/* Written without branches, so that the compiler turns it into vector code. */
CPU_VECTORISED static struct page summarise(const uint8_t *bytes, struct clusters clusters)
{
    int64_t lowest = INT64_MAX, highest = 0;
    for (size_t i = 0; i < WORDS; i++) {
        uint64_t word = pointer_at(bytes + i * sizeof word, 0);
        int64_t keep = -(int64_t)((word - clusters.start[0] < clusters.size[0]) |
                                  (word - clusters.start[1] < clusters.size[1]));
        int64_t low = ((int64_t)word | ~keep) & INT64_MAX, high = (int64_t)word & keep;
        lowest = MIN(lowest, low);
        highest = MAX(highest, high);
    }

    uint64_t nearest[2] = {UINT64_MAX, UINT64_MAX};
    for (size_t shift = 1; shift < sizeof(uint64_t); shift++)
        for (size_t i = 0; i < WORDS; i++) {
            uint64_t word = pointer_at(bytes + shift + i * sizeof word, 1);
            nearest[0] = MIN(nearest[0], word - clusters.start[0]);
            nearest[1] = MIN(nearest[1], word - clusters.start[1]);
        }

    struct page page = {lowest, highest, .big_chunk = heap_looks_like_big_chunk(bytes)};
    for (int i = 0; i < 2; i++)
        if (nearest[i] < clusters.size[i]) {
            page.unaligned = true;
            page.lowest = MIN(page.lowest, clusters.start[i] + nearest[i]);
            page.highest = MAX(page.highest, clusters.start[i] + clusters.size[i]);
        }
    return page;
}

static void examine(const struct slab *slab, const uint8_t *bytes, void *data)
{
    const struct surveyor *surveyor = data;
    for (uint64_t page = slab->range.start; page < slab->range.end; page += CPU_PAGE)
        *run_page(slab->run, page) =
            summarise(bytes + (page - slab->range.start), surveyor->clusters);
}

static void walk_heaps(const struct slab *slab, const uint8_t *bytes, void *data)
{
    GArray *areas = ((struct surveyor *)data)->areas;
    const struct area *end = &g_array_index(areas, struct area, areas->len);
    for (const struct area *area = areas_from(areas, slab->range.start);
         area < end && area->range.start < slab->range.end; area++)
        if (area->kind == AREA_HEAP)
            heap_walk(area->chunks, slab->range, bytes);
}

/* Code that is not writable has no pointers but those that the loader put there, and a device's
 * memory must not be read. */
static bool may_hold_pointers(const struct mapping *mapping)
{
    bool device = g_str_has_prefix(mapping->path, "/dev/") &&
                  !g_str_has_prefix(mapping->path, "/dev/shm/") &&
                  !g_str_has_prefix(mapping->path, "/dev/zero");
    bool kernel =
        g_str_has_prefix(mapping->path, "[v") || g_str_has_prefix(mapping->path, "anon_inode:");
    return !device && !kernel &&
           !(mapping->path[0] == '/' && mapping->executable && !mapping->writable &&
             !mapping->shared);
}

/* Asks about whole pages of the mapping, less those that unread areas cover. */
static bool find_written(struct memory *memory, const struct mapping *mapping, const GArray *areas,
                         GArray *written)
{
    const struct area *end = &g_array_index(areas, struct area, areas->len);
    uint64_t from = mapping->range.start;
    for (const struct area *area = areas_from(areas, from);
         area < end && area->range.start < mapping->range.end; area++) {
        struct range skipped = {(area->range.start + CPU_PAGE - 1) / CPU_PAGE * CPU_PAGE,
                                area->range.end / CPU_PAGE * CPU_PAGE};
        if (!area->unread || skipped.start >= skipped.end)
            continue;
        if (from < skipped.start &&
            !memory_written(memory, mapping, (struct range){from, skipped.start}, written))
            return false;
        from = skipped.end;
    }
    return from >= mapping->range.end ||
           memory_written(memory, mapping, (struct range){from, mapping->range.end}, written);
}

static void clear_run(void *run)
{
    g_free(((struct run *)run)->pages);
}

const char *survey_take(struct survey *survey, struct memory *memory, GArray *areas)
{
    *survey = (struct survey){memory, g_array_sized_new(FALSE, FALSE, sizeof(struct run), 16), 0};
    g_array_set_clear_func(survey->runs, clear_run);

    const GArray *mappings = memory_mappings(memory);
    g_autoptr(GArray) written = g_array_new(FALSE, FALSE, sizeof(struct range));
    FOR_EACH_ELEMENT (const struct mapping, mapping, mappings)
        if (may_hold_pointers(mapping) && !find_written(memory, mapping, areas, written))
            return sentence("cannot tell which pages of the %zu MiB at 0x%zx are in use",
                            (mapping->range.end - mapping->range.start) >> 20,
                            mapping->range.start);

    FOR_EACH_ELEMENT (const struct range, range, written) {
        struct run run = {*range, g_new(struct page, (range->end - range->start) / CPU_PAGE)};
        g_array_append_val(survey->runs, run);
        survey->bytes += range->end - range->start;
    }
    g_autoptr(GArray) slabs = g_array_new(FALSE, FALSE, sizeof(struct slab));
    FOR_EACH_ELEMENT (const struct run, run, survey->runs)
        for (uint64_t page = run->range.start; page < run->range.end; page += CPU_PAGE)
            slabs_add_page(slabs, run, page);

    struct surveyor surveyor = {find_clusters(mappings), areas};
    if (!sweep_slabs(memory, slabs, &(struct sweep){examine, walk_heaps, &surveyor}))
        return "some of its memory cannot be read";
    return NULL;
}

void survey_clear(struct survey *survey)
{
    g_clear_pointer(&survey->runs, g_array_unref);
}

bool page_may_point(const struct page *page, const GArray *targets)
{
    if (page->lowest > page->highest || !targets)
        return page->lowest <= page->highest;
    const struct range *target =
        ranges_from(targets->data, targets->len, sizeof *target, page->lowest);
    return target != &g_array_index(targets, struct range, targets->len) &&
           target->start <= page->highest;
}
