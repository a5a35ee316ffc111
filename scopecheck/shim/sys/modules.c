#include "shim/sys/modules.h"

struct query {
    uintptr_t address;
    struct dl_phdr_info *module;
};

static int keep_if_holding(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    const struct query *query = data;
    if (!extent_holds(module_extent(module, PT_LOAD, 0), query->address))
        return false;
    *query->module = *module;
    return true;
}

bool module_at(uintptr_t address, struct dl_phdr_info *module)
{
    return dl_iterate_phdr(keep_if_holding, &(struct query){address, module});
}

struct extent module_extent(const struct dl_phdr_info *module, uint32_t type, uint32_t flags)
{
    struct extent extent = {0};
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        if (segment->p_type != type || (segment->p_flags & flags) != flags)
            continue;
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        extent = (struct extent){extent.end ? extent.start : start, start + segment->p_memsz};
    }
    return extent;
}

Elf64_Dyn *dynamic_entry(Elf64_Dyn *section, Elf64_Sxword tag)
{
    for (; section && section->d_tag != DT_NULL; section++)
        if (section->d_tag == tag)
            return section;
    return NULL;
}
