/* What an ELF object's first page says about it. libelf wants a whole file; this works on memory.
 */
#pragma once

#include "cpu.h"
#include "target/memory.h"

#include <elf.h>

enum { ELF_HEADERS_MAX_SEGMENTS = 64, MAX_BUILD_ID = 64, BUILD_ID_SIZE = 2 * MAX_BUILD_ID + 1 };

struct elf_headers {
    Elf64_Phdr segments[ELF_HEADERS_MAX_SEGMENTS];
    size_t count;
    uint64_t entry;
    struct range extent;          /* the pages that it loads, by the file's addresses */
    char build_id[BUILD_ID_SIZE]; /* in hex; empty if it has none */
};

/* False unless the bytes begin a program or shared library for this CPU. */
bool elf_headers_from_bytes(struct elf_headers *headers, const uint8_t *bytes, size_t size);
bool elf_headers_from_memory(struct elf_headers *headers, const struct memory *memory,
                             uint64_t address);

/* The first segment of a type, or NULL. */
const Elf64_Phdr *elf_headers_segment(const struct elf_headers *headers, uint32_t type);

/* The loaded segment whose bytes in the file include `address`, or NULL. */
const Elf64_Phdr *elf_headers_segment_at(const struct elf_headers *headers, uint64_t address);

/* By build id, or by their segments if neither has one. */
bool elf_headers_same_build(const struct elf_headers *a, const struct elf_headers *b);

void elf_headers_spell_build_id(char text[BUILD_ID_SIZE], const uint8_t *bytes, size_t size);
