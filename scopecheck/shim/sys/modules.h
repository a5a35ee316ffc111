/* Where the parts of a loaded module are. */
#pragma once

#include "shim/sys/libc.h"

struct extent {
    uintptr_t start, end;
};

static inline bool extent_holds(struct extent extent, uintptr_t address)
{
    return address >= extent.start && address < extent.end;
}

/* Returns false if no module holds `address`. Takes one of the loader's locks. */
bool module_at(uintptr_t address, struct dl_phdr_info *module);

/* What the segments of that type and with those PF_ flags span; or {0}. */
struct extent module_extent(const struct dl_phdr_info *module, uint32_t type, uint32_t flags);

/* An entry of a dynamic section, or NULL. */
Elf64_Dyn *dynamic_entry(Elf64_Dyn *section, Elf64_Sxword tag);
