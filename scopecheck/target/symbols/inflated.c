#include "target/symbols/inflated.h"

#include <glib.h>
#include <libdeflate.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 16, HIGHEST_RATIO = 1032 /* that deflate can reach */ };

struct section {
    Elf64_Shdr header; /* as in the copy */
    const uint8_t *source;
    size_t packed_size; /* 0 if the source is copied as it is */
};

static bool is_needed(Elf *elf, size_t index, const Elf64_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0 || header->sh_type == SHT_NOBITS)
        return false;
    return index == names || strstr(elf_strptr(elf, names, header->sh_name) ?: "", "debug");
}

/* Returns false if it is damaged. */
static bool read_section(Elf *elf, size_t index, struct section *section)
{
    Elf64_Shdr *header = &section->header;
    Elf_Scn *original = elf_getscn(elf, index);
    if (!gelf_getshdr(original, header))
        return false;
    if (!is_needed(elf, index, header)) {
        header->sh_type = index ? SHT_NOBITS : SHT_NULL;
        return true;
    }
    const Elf_Data *data = elf_rawdata(original, NULL);
    if (!data)
        return false;
    section->source = data->d_buf;
    header->sh_size = data->d_size;

    Elf64_Chdr packing;
    if (!(header->sh_flags & SHF_COMPRESSED) || data->d_size <= sizeof packing)
        return true;
    memcpy(&packing, data->d_buf, sizeof packing);
    if (packing.ch_type != ELFCOMPRESS_ZLIB)
        return true;
    section->source += sizeof packing;
    section->packed_size = data->d_size - sizeof packing;
    header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header->sh_size = packing.ch_size;
    return packing.ch_size / HIGHEST_RATIO <= section->packed_size;
}

/* Returns the size of the copy, or 0 if there is to be none. */
static size_t lay_out(Elf *elf, struct section *sections, size_t count)
{
    size_t size = sizeof(Elf64_Ehdr) + count * sizeof(Elf64_Shdr);
    bool any_packed = false;
    for (size_t i = 0; i < count; i++) {
        if (!read_section(elf, i, &sections[i]))
            return 0;
        if (!sections[i].source)
            continue;
        any_packed |= sections[i].packed_size != 0;
        sections[i].header.sh_offset = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        if (!g_size_checked_add(&size, sections[i].header.sh_offset, sections[i].header.sh_size))
            return 0;
    }
    return any_packed ? size : 0;
}

static bool fill(uint8_t *bytes, Elf64_Ehdr header, const struct section *sections, size_t count)
{
    header.e_phoff = header.e_phnum = 0;
    header.e_shoff = sizeof header;
    Elf64_Shdr *table = mempcpy(bytes, &header, sizeof header);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool sound = inflater;
    for (const struct section *at = sections; sound && at < sections + count; at++) {
        *table++ = at->header;
        if (at->packed_size)
            sound = libdeflate_zlib_decompress(inflater, at->source, at->packed_size,
                                               bytes + at->header.sh_offset, at->header.sh_size,
                                               NULL) == LIBDEFLATE_SUCCESS;
        else if (at->source)
            memcpy(bytes + at->header.sh_offset, at->source, at->header.sh_size);
    }
    libdeflate_free_decompressor(inflater);
    return sound;
}

struct inflated inflated_new(Elf *elf)
{
    struct inflated copy = {0};
    const Elf64_Ehdr *header = elf64_getehdr(elf);
    size_t count;
    if (!header || header->e_ident[EI_DATA] != ELFDATA2LSB || elf_getshdrnum(elf, &count) != 0)
        return copy;
    g_autofree struct section *sections = g_new0(struct section, count);
    size_t size = lay_out(elf, sections, count);
    void *bytes = size
                      ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                      : MAP_FAILED;
    if (bytes == MAP_FAILED)
        return copy;
    madvise(bytes, size, MADV_HUGEPAGE); /* a fault for each small page adds up */
    copy = (struct inflated){.bytes = bytes, .size = size};
    if (!fill(bytes, *header, sections, count) || !(copy.elf = elf_memory(bytes, size)))
        inflated_clear(&copy);
    return copy;
}

void inflated_clear(struct inflated *inflated)
{
    elf_end(inflated->elf);
    if (inflated->bytes)
        munmap(inflated->bytes, inflated->size);
    *inflated = (struct inflated){0};
}
