#include "shim/sys/libc.h"

#include "base/digits.h"
#include "shim/shim.h"
#include "shim/sys/modules.h"
#include "shim_cpu.h"

#include <string.h>

enum { OLDEST_MINOR_VERSION = 34, VERSION_HIDDEN = 0x8000 };

/* musl's name for what glibc calls _r_debug. */
extern struct r_debug *_dl_debug_addr __attribute__((weak));

static bool is_recent_glibc(void)
{
    if (!gnu_get_libc_version)
        return false;
    const char *version = gnu_get_libc_version();
    uint64_t major = read_digits(&version, 10);
    version += *version == '.';
    return major > 2 || read_digits(&version, 10) >= OLDEST_MINOR_VERSION;
}

bool libc_is_foreign(void)
{
    static atomic_int known; /* 1 for yes, -1 for no */
    if (!known)
        known = is_recent_glibc() ? -1 : 1;
    return known > 0;
}

static bool is_musl(void)
{
    const struct link_map *module = first_module();
    while (module && !strstr(module->l_name, "ld-musl-"))
        module = module->l_next;
    return module;
}

void libc_explain(char cause[LIBC_CAUSE_SIZE])
{
    enum { LONGEST_VERSION = 16 };
    char *end = stpcpy(cause, "it runs on ");
    if (is_musl()) {
        end = stpcpy(end, "musl");
    } else if (gnu_get_libc_version) {
        const char *version = gnu_get_libc_version();
        end = mempcpy(stpcpy(end, "glibc "), version, strnlen(version, LONGEST_VERSION));
    } else {
        end = stpcpy(end, "an unknown C library");
    }
    stpcpy(end, ", and the shim needs glibc 2.34 or later");
}

const struct link_map *first_module(void)
{
    return &_r_debug ? _r_debug.r_map : &_dl_debug_addr ? _dl_debug_addr->r_map : NULL;
}

const struct link_map *shim_module(void)
{
    const struct link_map *module = first_module();
    while (module && module->l_addr != (uintptr_t)&__ehdr_start)
        module = module->l_next;
    return module;
}

const char *shim_path(void)
{
    const struct link_map *module = shim_module();
    return module ? module->l_name : "";
}

/* glibc adds the module's address to these entries, except in the vDSO; musl never does. */
static const void *dynamic_table(const struct link_map *module, Elf64_Sxword tag)
{
    const Elf64_Dyn *entry = dynamic_entry(module->l_ld, tag);
    if (!entry)
        return NULL;
    return (void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < module->l_addr ? module->l_addr : 0));
}

/* Returns the index of the first symbol that may be `name`, and stores the one after the last. */
static uint32_t find_candidates(const struct link_map *module, const char *name, uint32_t *end)
{
    const struct {
        uint32_t buckets, first_symbol, filter_words, shift;
        uint64_t filter[];
    } *table = dynamic_table(module, DT_GNU_HASH);
    if (!table) {
        const uint32_t *old_table = dynamic_table(module, DT_HASH);
        *end = old_table ? old_table[1] : 0;
        return 0;
    }
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *chains = buckets + table->buckets;
    uint32_t first = table->buckets ? buckets[hash % table->buckets] : 0;
    for (*end = first; first && !(chains[(*end)++ - table->first_symbol] & 1);)
        continue;
    return first;
}

/* Not strcmp, which would start a sanitizer, which would call the wrappers that we are preparing.
 */
static bool is_same_name(const char *one, const char *other)
{
    for (; *one && *one == *other; one++)
        other++;
    return *one == *other;
}

/* `hidden` asks for a version that is kept only for programs that were linked long ago. */
static void *find_symbol(const struct link_map *module, const char *name, bool hidden)
{
    const Elf64_Sym *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    const Elf64_Versym *versions = dynamic_table(module, DT_VERSYM);
    uint32_t end;
    for (uint32_t i = find_candidates(module, name, &end); symbols && names && i < end; i++) {
        if (symbols[i].st_shndx == SHN_UNDEF ||
            (versions && versions[i] & VERSION_HIDDEN) != hidden ||
            !is_same_name(names + symbols[i].st_name, name))
            continue;
        void *address = (void *)(module->l_addr + symbols[i].st_value);
        bool chooses = ELF64_ST_TYPE(symbols[i].st_info) == STT_GNU_IFUNC;
        return chooses ? cpu_resolve(address) : address;
    }
    return NULL;
}

void *symbol_in(const struct link_map *module, const char *name)
{
    return find_symbol(module, name, false);
}

const struct link_map *module_holding(const void *address)
{
#if __GLIBC_PREREQ(2, 35)
#pragma weak _dl_find_object
    struct dl_find_object found;
    if (_dl_find_object && _dl_find_object((void *)address, &found) == 0)
        return found.dlfo_link_map;
#endif
    (void)address;
    return NULL;
}

static void *find_after_shim(const char *name, bool hidden)
{
    for (const struct link_map *module = shim_module(); module && (module = module->l_next);) {
        void *function = symbol_in(module, name);
        if (function)
            return hidden ? find_symbol(module, name, true) : function;
    }
    return NULL;
}

void *function_after_shim(const char *name)
{
    return find_after_shim(name, false);
}

/* The index of the version at which the module imports a function, or 0. A GNU hash table leaves
 * out the imports, which come first, but for those whose address a program takes. */
static unsigned find_import(const struct link_map *module, const char *name)
{
    const Elf64_Sym *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    const Elf64_Versym *versions = dynamic_table(module, DT_VERSYM);
    const uint32_t *table = dynamic_table(module, DT_GNU_HASH);
    uint32_t end, first = find_candidates(module, name, &end), unhashed = table ? table[1] : 0;
    for (uint32_t i = 0; symbols && names && versions && (i < end || i < unhashed); i++) {
        if (i >= unhashed && i < first)
            i = first;
        if (symbols[i].st_shndx == SHN_UNDEF && is_same_name(names + symbols[i].st_name, name))
            return versions[i];
    }
    return 0;
}

/* NULL if it asks for none. */
static const char *imported_version(const struct link_map *module, const char *name)
{
    unsigned index = find_import(module, name);
    const Elf64_Verneed *library = index ? dynamic_table(module, DT_VERNEED) : NULL;
    while (library) {
        const Elf64_Vernaux *version = (const void *)((const char *)library + library->vn_aux);
        for (unsigned i = 0; i < library->vn_cnt; i++) {
            if (version->vna_other == index)
                return (const char *)dynamic_table(module, DT_STRTAB) + version->vna_name;
            version = (const void *)((const char *)version + version->vna_next);
        }
        library =
            library->vn_next ? (const void *)((const char *)library + library->vn_next) : NULL;
    }
    return NULL;
}

void *function_before_version(const char *name, const char *version, const void *caller)
{
    const struct link_map *module = module_holding(caller) ?: first_module();
    const char *wanted = module ? imported_version(module, name) : NULL;
    return wanted && !is_same_name(wanted, version) ? find_after_shim(name, true) : NULL;
}
