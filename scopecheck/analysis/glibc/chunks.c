#include "analysis/glibc/chunks.h"

#include <string.h>

enum { WALK_FAILED = 0 };

_Static_assert(CHUNK_ALIGNMENT % BLOCK_ALIGNMENT == 0, "each chunk needs a bit of its own");

/* Marks the chunks from `chunk` on, and before `end`, that have the same size field as the used one
 * before them. Returns the first that is left. Heaps are full of such runs, and within one the CPU
 * need not wait for each header to learn where the next is. */
static uint64_t walk_run(struct block_map *map, uint64_t chunk, uint64_t end, const uint8_t *header,
                         uint64_t size_field)
{
    const uint64_t size = size_field & ~(uint64_t)SIZE_FLAGS,
                   page_end = (chunk | (INDEX_PAGE - 1)) + 1;
    uint64_t *starts = map->marks[MARK_START], bits = 0;
    size_t index = block_map_index(map, chunk), word = index / 64;
    for (end = MIN(end, page_end - size); chunk < end;
         chunk += size, header += size, index += size / BLOCK_ALIGNMENT) {
        if (memcmp(header + sizeof size_field, &size_field, sizeof size_field) != 0)
            break;
        if (index / 64 != word) {
            starts[word] |= bits;
            word = index / 64;
            bits = 0;
        }
        bits |= UINT64_C(1) << index % 64;
    }
    starts[word] |= bits;
    return chunk;
}

void chunks_walk(struct chunk_walk *walk, struct range range, const uint8_t *bytes)
{
    struct block_map *map = walk->map;
    const uint64_t top = map->last;
    uint64_t chunk = walk->next, previous = walk->previous;
    /* A header in a page that was never written leaves the walk behind for good. */
    while (range_contains(range, chunk) && chunk <= top) {
        uint64_t header[2];
        memcpy(header, bytes + (chunk - range.start), sizeof header);
        block_map_mark(map, chunk, MARK_START);
        if (!(header[1] & PREVIOUS_IN_USE)) {
            if (!previous || header[0] != chunk - previous) {
                chunk = WALK_FAILED;
                break;
            }
            block_map_mark(map, previous, MARK_FREE);
        }
        previous = chunk;
        if (chunk == top) {
            block_map_mark(map, top, MARK_FREE);
            chunk++;
            break;
        }

        uint64_t size = header[1] & ~(uint64_t)(PREVIOUS_IN_USE | IN_OTHER_ARENA);
        /* Only the fence at the end of a heap is smaller than the minimum. */
        if (size % CHUNK_ALIGNMENT || size > top - chunk ||
            (size < MIN_CHUNK && size != top - chunk)) {
            chunk = WALK_FAILED;
            break;
        }
        chunk += size;
        if (size > INDEX_PAGE) {
            g_array_append_vals(map->long_blocks, &(struct range){previous, chunk}, 1);
        } else if (header[1] & PREVIOUS_IN_USE && chunk < range.end) {
            chunk = walk_run(map, chunk, top - size + 1, bytes + (chunk - range.start), header[1]);
            previous = chunk - size;
        }
    }
    walk->next = chunk;
    walk->previous = previous;
}
