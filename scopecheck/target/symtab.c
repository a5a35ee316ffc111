#include "target/symtab.h"

#include "target/spans.h"

#include <string.h>

const char *symtab_name(const struct symtab *table, const Elf64_Sym *symbol)
{
    bool whole = symbol->st_name < table->strings_size && !table->strings[table->strings_size - 1];
    return whole ? table->strings + symbol->st_name : "";
}

bool symtab_defines(const Elf64_Sym *symbol)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT || type == STT_NOTYPE);
}

bool symtab_is_function(const Elf64_Sym *symbol)
{
    return symtab_defines(symbol) && ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT;
}

/* "read" before "__read", "open" before "open64". */
static bool is_plainer(const char *name, const char *other)
{
    size_t underscores = strspn(name, "_"), other_underscores = strspn(other, "_");
    if (underscores != other_underscores)
        return underscores < other_underscores;
    return strlen(name) != strlen(other) ? strlen(name) < strlen(other) : strcmp(name, other) < 0;
}

const Elf64_Sym *symtab_at(struct symtab *table, uint64_t address)
{
    if (!table->by_address) {
        table->by_address = spans_new();
        for (size_t i = 0; i < table->count; i++) {
            const Elf64_Sym *symbol = &table->symbols[i];
            if (symtab_defines(symbol))
                spans_add(table->by_address, symbol->st_value, symbol->st_value + symbol->st_size,
                          (void *)symbol);
        }
        spans_sort(table->by_address);
    }

    const Elf64_Sym *best = NULL;
    for (const struct span *span = NULL; (span = spans_find(table->by_address, address, span));) {
        const Elf64_Sym *symbol = span->value;
        if (best && symbol->st_value != best->st_value)
            break;
        if (!best || is_plainer(symtab_name(table, symbol), symtab_name(table, best)))
            best = symbol;
    }
    return best;
}
