/* What an ELF object's first page says about it. libelf wants a whole file; this works on memory.
 */
#pragma once

#include "cpu.h"
#include "target/memory.h"

#include <elf.h>

enum { LAYOUT_MAX_SEGMENTS = 64, MAX_BUILD_ID = 64, BUILD_ID_SIZE = 2 * MAX_BUILD_ID + 1 };

struct layout {
    Elf64_Phdr segments[LAYOUT_MAX_SEGMENTS];
    size_t count;
    uint64_t entry;
    struct range extent;          /* the pages that it loads, by the file's addresses */
    char build_id[BUILD_ID_SIZE]; /* in hex; empty if it has none */
};

/* False unless the bytes begin an x86-64 program or shared library. */
bool layout_from_bytes(struct layout *layout, const uint8_t *bytes, size_t size);
bool layout_from_memory(struct layout *layout, const struct memory *memory, uint64_t address);

/* The first segment of a type, or NULL. */
const Elf64_Phdr *layout_segment(const struct layout *layout, uint32_t type);

/* The loaded segment whose bytes in the file include `address`, or NULL. */
const Elf64_Phdr *layout_segment_at(const struct layout *layout, uint64_t address);

/* By build id, or by their segments if neither has one. */
bool layout_same_build(const struct layout *a, const struct layout *b);

void layout_spell_build_id(char text[BUILD_ID_SIZE], const uint8_t *bytes, size_t size);
