/* The dynamic symbol table, found as the loader finds it: a rebuilt image has no sections. */
#include "target/elf/image.h"
#include "target/elf/modules.h"

#include <string.h>

enum { VERSION_HIDDEN = 0x8000 };

/* The array at `address` and how many elements fit there. */
static const void *array_at(const struct image *image, uint64_t address, size_t element_size,
                            size_t *count)
{
    const void *bytes = image_bytes(image, address, count);
    bool usable = address && (uintptr_t)bytes % MIN(element_size, sizeof(uint64_t)) == 0;
    *count = usable ? *count / element_size : 0;
    return *count ? bytes : NULL;
}

static uint64_t tag_value(const struct image *image, int64_t tag)
{
    const Elf64_Phdr *segment = elf_headers_segment(&image->headers, PT_DYNAMIC);
    size_t count = 0;
    const Elf64_Dyn *entries =
        segment ? array_at(image, segment->p_vaddr, sizeof *entries, &count) : NULL;
    for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++)
        if (entries[i].d_tag == tag)
            return entries[i].d_un.d_val;
    return 0;
}

static const void *tag_array(const struct image *image, int64_t tag, uint64_t bias,
                             size_t element_size, size_t *count)
{
    uint64_t address = tag_value(image, tag);
    if (address && range_contains(image->headers.extent, address - bias))
        address -= bias;
    return array_at(image, address, element_size, count);
}

/* Returns the number of symbols, which ELF records nowhere else. */
static size_t read_hash_table(struct image *image, uint64_t bias)
{
    enum { BUCKETS, FIRST_HASHED, FILTER_WORDS, SHIFT, HEADER_WORDS };
    struct dynamic *dynamic = &image->dynamic;
    size_t words;
    const uint32_t *table = tag_array(image, DT_GNU_HASH, bias, sizeof *table, &words);
    if (words < HEADER_WORDS) {
        table = tag_array(image, DT_HASH, bias, sizeof *table, &words);
        return dynamic->first_hashed = words >= 2 ? table[1] : 0;
    }
    size_t buckets = HEADER_WORDS + 2 * (size_t)table[FILTER_WORDS];
    size_t chains = buckets + table[BUCKETS];
    if (chains > words)
        return 0;
    dynamic->buckets = table + buckets;
    dynamic->chains = table + chains;
    dynamic->bucket_count = table[BUCKETS];
    dynamic->first_hashed = table[FIRST_HASHED];

    size_t last = 0;
    for (size_t i = 0; i < dynamic->bucket_count; i++)
        last = MAX(last, dynamic->buckets[i]);
    if (last && last >= dynamic->first_hashed) {
        for (size_t i = last - dynamic->first_hashed; chains + i < words; i++)
            if (dynamic->chains[i] & 1)
                return dynamic->first_hashed + i + 1;
    }
    dynamic->bucket_count = 0;
    /* With nothing to hash, GNU ld does not count the imports; it puts their names next. */
    uint64_t gap = tag_value(image, DT_STRTAB) - tag_value(image, DT_SYMTAB);
    return dynamic->first_hashed =
               dynamic->first_hashed > 1 ? dynamic->first_hashed : gap / sizeof(Elf64_Sym);
}

/* Searches symbols `first` to `end` for an import, or for a definition's default version. */
static const Elf64_Sym *search(const struct dynamic *dynamic, size_t first, size_t end,
                               const char *name, bool imported)
{
    const Elf64_Sym *found = NULL;
    for (size_t i = first; i < MIN(end, dynamic->symtab.count); i++) {
        const Elf64_Sym *symbol = &dynamic->symtab.symbols[i];
        if ((imported ? symbol->st_shndx == SHN_UNDEF : symtab_defines(symbol)) &&
            strcmp(symtab_name(&dynamic->symtab, symbol), name) == 0 &&
            (!found || (dynamic->versions && !(dynamic->versions[i] & VERSION_HIDDEN))))
            found = symbol;
    }
    return found;
}

static const Elf64_Sym *find(const struct dynamic *dynamic, const char *name, bool imported)
{
    const Elf64_Sym *found = search(dynamic, 1, dynamic->first_hashed, name, imported);
    if (found || !dynamic->bucket_count)
        return found;
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    size_t first = dynamic->buckets[hash % dynamic->bucket_count], last = first;
    if (first < dynamic->first_hashed)
        return NULL;
    while (last < dynamic->symtab.count && !(dynamic->chains[last - dynamic->first_hashed] & 1))
        last++;
    return search(dynamic, first, last + 1, name, imported);
}

void image_read_dynamic(struct image *image, uint64_t bias)
{
    struct dynamic *dynamic = &image->dynamic;
    struct symtab *table = &dynamic->symtab;
    size_t room, count = read_hash_table(image, bias), strings_size = tag_value(image, DT_STRSZ);
    table->symbols = tag_array(image, DT_SYMTAB, bias, sizeof(Elf64_Sym), &room);
    table->count = MIN(count, room);
    table->strings = tag_array(image, DT_STRTAB, bias, 1, &room);
    table->strings_size = MIN(strings_size, room);
    dynamic->versions = tag_array(image, DT_VERSYM, bias, sizeof(Elf64_Half), &room);
    if (room < table->count)
        dynamic->versions = NULL;

    Elf64_Sym soname = {.st_name = (Elf64_Word)tag_value(image, DT_SONAME)};
    if (*symtab_name(table, &soname))
        dynamic->soname = texts_add(image->texts, symtab_name(table, &soname));
    /* Each distribution has its own name for musl's file, or none. */
    dynamic->is_musl =
        find(dynamic, "_dl_debug_addr", false) && find(dynamic, "__libc_start_main", false);
    dynamic->is_static = image->headers.entry && !dynamic->is_musl && !dynamic->soname &&
                         !tag_value(image, DT_NEEDED) &&
                         !elf_headers_segment(&image->headers, PT_INTERP);
}

uint64_t module_lookup(const struct module *module, const char *name)
{
    const Elf64_Sym *symbol = linked_libc_find(&module->image->linked_libc, name)
                                  ?: find(&module->image->dynamic, name, false);
    return symbol && symtab_defines(symbol) ? module->bias + symbol->st_value : 0;
}

bool module_imports(const struct module *module, const char *name)
{
    return linked_libc_find(&module->image->linked_libc, name) ||
           find(&module->image->dynamic, name, true);
}

/* The address of the word that one of these relocations fills in with `symbol`; or 0. */
static uint64_t find_slot(const struct module *module, const Elf64_Sym *symbol, int64_t table_tag,
                          int64_t size_tag, size_t skipped)
{
    const struct image *image = module->image;
    size_t room, index = symbol - image->dynamic.symtab.symbols;
    const Elf64_Rela *table = tag_array(image, table_tag, module->bias, sizeof *table, &room);
    size_t count = MIN(room, tag_value(image, size_tag) / sizeof *table);
    for (size_t i = skipped; i < count; i++)
        if (ELF64_R_SYM(table[i].r_info) == index)
            return module->bias + table[i].r_offset;
    return 0;
}

uint64_t module_binding(const struct module *module, struct memory *memory, const char *name)
{
    const Elf64_Sym *symbol = find(&module->image->dynamic, name, true);
    if (!symbol)
        return 0;
    /* A name may be in both tables, and the first is never bound late. */
    size_t nameless = tag_value(module->image, DT_RELACOUNT);
    uint64_t slot = find_slot(module, symbol, DT_RELA, DT_RELASZ, nameless)
                        ?: find_slot(module, symbol, DT_JMPREL, DT_PLTRELSZ, 0);
    return slot ? memory_u64(memory, slot) : 0;
}

const char *module_export_at(const struct module *module, uint64_t address)
{
    struct linked_libc *linked = &module->image->linked_libc;
    struct symtab *table = linked->kind ? &linked->symtab : &module->image->dynamic.symtab;
    const Elf64_Sym *symbol = linked->kind ? linked_libc_export_at(linked, address - module->bias)
                                           : symtab_at(table, address - module->bias);
    return symbol && symtab_is_function(symbol)
               ? texts_add(module->image->texts, symtab_name(table, symbol))
               : NULL;
}
