#include "target/elf/modules.h"

#include "base/each.h"
#include "target/elf/image.h"

#include <stdlib.h>
#include <string.h>

struct modules {
    GArray *list; /* struct module */
    struct texts *texts;
    GData *caches;
};

static bool is_loaded_segment(const struct memory *memory, const struct mapping *first,
                              const Elf64_Phdr *segment, uint64_t address)
{
    const struct mapping *mapping = memory_mapping_at(memory, address);
    if (!mapping || (segment->p_flags & PF_X && !mapping->executable))
        return false;
    /* Some servers move their segments onto huge pages, which belong to no file or another. */
    return mapping->path != first->path ||
           mapping->offset + (address - mapping->range.start) == segment->p_offset;
}

/* A program that only reads an ELF file maps it in one piece, and cannot run it. */
static bool is_loaded(const struct memory *memory, const struct mapping *first,
                      const struct elf_headers *headers, uint64_t bias)
{
    bool has_code = false, has_pieces = false;
    for (const Elf64_Phdr *at = headers->segments; at < headers->segments + headers->count; at++) {
        if (at->p_type != PT_LOAD || !at->p_filesz)
            continue;
        if (!is_loaded_segment(memory, first, at, bias + at->p_vaddr))
            return false;
        const struct mapping *mapping = memory_mapping_at(memory, bias + at->p_vaddr);
        has_code |= at->p_flags & PF_X;
        has_pieces |= mapping != first && mapping->path == first->path;
    }
    return has_pieces || (has_code && first->executable);
}

static bool may_begin_module(const struct mapping *mapping)
{
    if (mapping->path[0] != '/')
        return strcmp(mapping->path, "[vdso]") == 0;
    /* Reading a device's memory can have effects. */
    return mapping->offset == 0 && mapping->readable && !mapping->shared &&
           (!g_str_has_prefix(mapping->path, "/dev/") ||
            g_str_has_prefix(mapping->path, "/dev/shm/"));
}

/* Spares reading each of the thousands of data files that a database may map. */
static bool has_more_than_data(const struct mapping *mapping, const struct mapping *end)
{
    enum { NEIGHBOURS = 4 };
    for (const struct mapping *at = mapping; at < end && at - mapping < NEIGHBOURS; at++)
        if (at->path == mapping->path && (at->executable || at->offset || at->writable))
            return true;
    return false;
}

static void add_loaded(struct modules *modules, const struct memory *memory, pid_t pid)
{
    const GArray *mappings = memory_mappings(memory);
    const struct mapping *all = (const struct mapping *)mappings->data;
    uint64_t covered = 0;
    for (size_t i = 0; i < mappings->len; i++) {
        const struct mapping *mapping = &all[i];
        struct elf_headers headers;
        /* Where segments lie 64 KiB apart, the kernel may put the vDSO between two of them. */
        if ((mapping->range.start < covered && mapping->path[0] == '/') ||
            !may_begin_module(mapping) || !has_more_than_data(mapping, all + mappings->len) ||
            !elf_headers_from_memory(&headers, memory, mapping->range.start))
            continue;
        uint64_t bias = mapping->range.start - headers.extent.start;
        struct module module = {.range = {mapping->range.start, bias + headers.extent.end},
                                .bias = bias};
        if (module.range.end < module.range.start || !is_loaded(memory, mapping, &headers, bias))
            continue;
        module.image = image_find(memory, pid, mapping, &headers);
        g_autofree char *path = image_path(mapping);
        module.path = texts_add(modules->texts, path);
        const char *slash = strrchr(module.path, '/'), *soname = module.image->dynamic.soname;
        module.soname = texts_add(modules->texts, soname ?: slash ? slash + 1 : module.path);
        g_array_append_val(modules->list, module);
        covered = MAX(covered, module.range.end);
    }
}

static void add_unloaded(struct modules *modules, const struct modules *earlier)
{
    GArray *list = modules->list;
    size_t loaded = list->len, next = 0;
    for (size_t i = 0; i < modules_count(earlier); i++) {
        struct module old = *modules_nth(earlier, i);
        while (next < loaded &&
               g_array_index(list, struct module, next).range.end <= old.range.start)
            next++;
        if (next < loaded && g_array_index(list, struct module, next).range.start < old.range.end)
            continue;
        old.unloaded = true;
        old.path = texts_add(modules->texts, old.path);
        old.soname = texts_add(modules->texts, old.soname);
        image_ref(old.image);
        g_array_append_val(list, old);
    }
    g_array_sort(list, range_compare_starts);
}

struct modules *modules_new(struct memory *memory, pid_t pid, const struct modules *earlier)
{
    struct modules *modules = g_rc_box_new0(struct modules);
    modules->list = g_array_new(FALSE, FALSE, sizeof(struct module));
    modules->texts = texts_new();
    add_loaded(modules, memory, pid);
    if (earlier)
        add_unloaded(modules, earlier);
    return modules;
}

struct modules *modules_ref(struct modules *modules)
{
    return g_rc_box_acquire(modules);
}

static void clear_modules(void *box)
{
    struct modules *modules = box;
    FOR_EACH_ELEMENT (const struct module, module, modules->list)
        image_unref(module->image);
    g_array_unref(modules->list);
    texts_unref(modules->texts);
    g_datalist_clear(&modules->caches);
}

void modules_unref(struct modules *modules)
{
    if (modules)
        g_rc_box_release_full(modules, clear_modules);
}

GData **modules_caches(struct modules *modules)
{
    return &modules->caches;
}

GHashTable *modules_table(struct modules *modules, const char *name)
{
    GHashTable *table = g_datalist_get_data(&modules->caches, name);
    if (!table)
        g_datalist_set_data_full(&modules->caches, name, table = g_hash_table_new(NULL, NULL),
                                 (GDestroyNotify)g_hash_table_unref);
    return table;
}

size_t modules_count(const struct modules *modules)
{
    return modules->list->len;
}

const struct module *modules_nth(const struct modules *modules, size_t index)
{
    return &g_array_index(modules->list, struct module, index);
}

const struct module *modules_at(const struct modules *modules, uint64_t address)
{
    size_t after = 0;
    for (size_t high = modules_count(modules); after < high;) {
        size_t middle = after + (high - after) / 2;
        if (modules_nth(modules, middle)->range.start <= address)
            after = middle + 1;
        else
            high = middle;
    }
    /* The nearest may be the vDSO, inside the one before it. */
    for (size_t back = 1; back <= MIN(after, 2); back++)
        if (range_contains(modules_nth(modules, after - back)->range, address))
            return modules_nth(modules, after - back);
    return NULL;
}

bool module_is_libc_so(const struct module *module)
{
    return strcmp(module->soname, "libc.so.6") == 0;
}

bool module_is_static(const struct module *module)
{
    return module->image->dynamic.is_static;
}

const struct module *modules_static_program(const struct modules *modules)
{
    const struct module *found = NULL;
    FOR_EACH_ELEMENT (const struct module, module, modules->list)
        if (elf_headers_segment(&module->image->headers, PT_INTERP) && !module_is_libc(module))
            return NULL; /* then any other is a plugin that needs no library */
        else if (!module->unloaded && module_is_static(module))
            found = module;
    return found;
}

enum libc_kind module_libc(const struct module *module)
{
    if (module_is_static(module))
        return module->image->linked_libc.kind;
    if (module_is_libc_so(module))
        return LIBC_GLIBC;
    return module->image->dynamic.is_musl ? LIBC_MUSL : LIBC_NONE;
}

struct range module_libc_code(const struct module *module)
{
    const struct linked_libc *linked = &module->image->linked_libc;
    if (linked->kind)
        return (struct range){module->bias + linked->code_start, module->range.end};
    return module_is_libc(module) || module_libc(module) ? module->range : (struct range){0};
}

/* dlmopen loads further copies, at lower addresses; and so does a static program's dlopen. */
const struct module *modules_libc(const struct modules *modules)
{
    const struct module *found = NULL;
    FOR_EACH_ELEMENT (const struct module, module, modules->list)
        if (!module->unloaded && module_libc(module) && !(found && module_is_static(found)))
            found = module;
    return found;
}

const struct module *modules_glibc(const struct modules *modules)
{
    const struct module *libc = modules_libc(modules);
    return libc && module_libc(libc) == LIBC_GLIBC ? libc : NULL;
}

uint64_t modules_loader_lookup(const struct modules *modules, const char *name)
{
    FOR_EACH_ELEMENT (const struct module, module, modules->list)
        if (strcmp(module->soname, CPU_LOADER) == 0 || module->image->linked_libc.kind)
            return module_lookup(module, name);
    return 0;
}

bool module_is_libc(const struct module *module)
{
    static const char *const other_parts[] = {"libpthread.so.0", CPU_LOADER, NULL};
    return module_is_libc_so(module) || g_strv_contains(other_parts, module->soname);
}

bool module_is_shim(const struct module *module)
{
    return !module->unloaded && g_str_has_prefix(module->soname, "libscopecheck.so");
}

const struct module *modules_shim(const struct modules *modules)
{
    for (size_t i = 0; i < modules_count(modules); i++) {
        const struct module *module = modules_nth(modules, i);
        if (module_is_shim(module))
            return module;
    }
    return NULL;
}

size_t module_tls_size(const struct module *module)
{
    const Elf64_Phdr *segment = elf_headers_segment(&module->image->headers, PT_TLS);
    return segment ? segment->p_memsz : 0;
}
