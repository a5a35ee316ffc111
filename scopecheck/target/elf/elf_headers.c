#include "target/elf/elf_headers.h"

#include "base/each.h"

#include <string.h>

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

void layout_spell_build_id(char text[BUILD_ID_SIZE], const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    memset(text, 0, BUILD_ID_SIZE);
    for (size_t i = 0; i < MIN(size, MAX_BUILD_ID); i++) {
        text[2 * i] = digits[bytes[i] >> 4];
        text[2 * i + 1] = digits[bytes[i] & 0xf];
    }
}

static void find_build_id(struct layout *layout, const uint8_t *notes, size_t size,
                          uint64_t alignment)
{
    size_t unit = alignment == 8 ? 8 : 4;
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, notes + at, sizeof note);
        size_t name = at + sizeof note, content = round_up(name + note.n_namesz, unit);
        if (content + note.n_descsz > size)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz && note.n_namesz == sizeof "GNU" &&
            memcmp(notes + name, "GNU", sizeof "GNU") == 0) {
            layout_spell_build_id(layout->build_id, notes + content, note.n_descsz);
            break;
        }
        at = round_up(content + note.n_descsz, unit);
    }
}

static bool measure_extent(struct layout *layout)
{
    const uint64_t limit = UINT64_C(1) << CPU_ADDRESS_BITS;
    const Elf64_Phdr *first = layout_segment(layout, PT_LOAD);
    if (!first || first->p_offset >= CPU_PAGE)
        return false;
    layout->extent.start = layout->extent.end = first->p_vaddr / CPU_PAGE * CPU_PAGE;
    for (const Elf64_Phdr *at = first; at < layout->segments + layout->count; at++) {
        if (at->p_type != PT_LOAD)
            continue;
        if (at->p_vaddr < first->p_vaddr || at->p_filesz > at->p_memsz ||
            (at->p_vaddr | at->p_memsz | at->p_offset) >= limit)
            return false;
        layout->extent.end = MAX(layout->extent.end, round_up(at->p_vaddr + at->p_memsz, CPU_PAGE));
    }
    return layout->extent.start < layout->extent.end;
}

/* Returns the size of the table of segments, or 0. */
static size_t read_header(struct layout *layout, const uint8_t *bytes, size_t size, uint64_t *table)
{
    Elf64_Ehdr header;
    if (size < sizeof header)
        return 0;
    memcpy(&header, bytes, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_machine != EM_X86_64 || (header.e_type != ET_EXEC && header.e_type != ET_DYN) ||
        header.e_phnum > LAYOUT_MAX_SEGMENTS)
        return 0;
    layout->count = header.e_phnum;
    layout->entry = header.e_entry;
    *table = header.e_phoff;
    return header.e_phnum * sizeof(Elf64_Phdr);
}

/* `bytes` are the file's first. */
static bool read_segments(struct layout *layout, const uint8_t *bytes, size_t size)
{
    *layout->build_id = '\0';
    for (size_t i = 0; i < layout->count && !*layout->build_id; i++) {
        const Elf64_Phdr *at = &layout->segments[i];
        if (at->p_type == PT_NOTE && at->p_offset < size)
            find_build_id(layout, bytes + at->p_offset, MIN(at->p_filesz, size - at->p_offset),
                          at->p_align);
    }
    return measure_extent(layout);
}

bool layout_from_bytes(struct layout *layout, const uint8_t *bytes, size_t size)
{
    uint64_t table;
    size_t table_size = read_header(layout, bytes, size, &table);
    if (!table_size || table > size || table_size > size - table)
        return false;
    memcpy(layout->segments, bytes + table, table_size);
    return read_segments(layout, bytes, size);
}

/* Where a byte is of the file whose start is mapped at `address`, or 0. BOLT and patchelf move the
 * table of segments far from the first page. */
static uint64_t locate(const struct memory *memory, uint64_t address, uint64_t offset)
{
    const struct mapping *first = memory_mapping_at(memory, address);
    if (offset < CPU_PAGE)
        return address + offset;
    FOR_EACH_ELEMENT (const struct mapping, at, memory_mappings(memory))
        if (first && at->range.start >= address && at->path == first->path && at->readable &&
            offset - at->offset < at->range.end - at->range.start)
            return at->range.start + offset - at->offset;
    return 0;
}

bool layout_from_memory(struct layout *layout, const struct memory *memory, uint64_t address)
{
    uint8_t page[CPU_PAGE];
    uint64_t table;
    size_t page_size = memory_read(memory, address, page, sizeof page);
    size_t table_size = read_header(layout, page, page_size, &table);
    if (!table_size ||
        memory_read(memory, locate(memory, address, table), layout->segments, table_size) !=
            table_size ||
        !read_segments(layout, page, page_size))
        return false;
    /* patchelf, for one, moves the notes off the first page. */
    for (size_t i = 0; i < layout->count && !*layout->build_id; i++) {
        const Elf64_Phdr *at = &layout->segments[i];
        if (at->p_type != PT_NOTE)
            continue;
        size_t size = memory_read(memory, address - layout->extent.start + at->p_vaddr, page,
                                  MIN(at->p_filesz, sizeof page));
        find_build_id(layout, page, size, at->p_align);
    }
    return true;
}

const Elf64_Phdr *layout_segment(const struct layout *layout, uint32_t type)
{
    for (size_t i = 0; i < layout->count; i++)
        if (layout->segments[i].p_type == type)
            return &layout->segments[i];
    return NULL;
}

const Elf64_Phdr *layout_segment_at(const struct layout *layout, uint64_t address)
{
    for (const Elf64_Phdr *at = layout->segments; at < layout->segments + layout->count; at++)
        if (at->p_type == PT_LOAD && address - at->p_vaddr < at->p_filesz)
            return at;
    return NULL;
}

bool layout_same_build(const struct layout *a, const struct layout *b)
{
    if (*a->build_id || *b->build_id)
        return strcmp(a->build_id, b->build_id) == 0;
    return a->count == b->count &&
           memcmp(a->segments, b->segments, a->count * sizeof *a->segments) == 0;
}
