/* Distributions compress their debug files, and inflating a large one is most of a check. libdw
 * would use zlib, which is much slower than libdeflate. */
#pragma once

#include <gelf.h>

/* An ELF file in memory. Its debug sections are writable. */
struct inflated {
    Elf *elf;
    uint8_t *bytes;
    size_t size;
};

/* Copies the debug sections of `elf`, inflated. The result is empty if none needs that, or if any
 * is damaged; libdw can then be given the original. */
struct inflated inflated_new(Elf *elf);
void inflated_clear(struct inflated *inflated);
