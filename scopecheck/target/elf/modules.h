/* elf/ finds the ELF objects that a process has loaded, and the bytes behind them. Names that come
 * from them last as long as they do. */
#pragma once

#include "target/elf/linked_libc.h"
#include "target/memory.h"

/* One file, shared by every process that maps it and kept, with its indexes, while one does. */
struct image;

struct module {
    struct range range; /* all of its segments, bss included */
    uint64_t bias;      /* an address in the process, minus the same address in the file */
    const char *path;
    const char *soname; /* the file's base name if it has none */
    bool unloaded;      /* no longer mapped: known from an earlier snapshot */
    struct image *image;
};

struct modules;

/* Finds the modules among the mappings and opens their files, so that they can be named after the
 * process has gone. `pid` is any live thread, or 0 for a core. Modules of `earlier` (or NULL) whose
 * addresses hold no other module now are kept as unloaded. */
struct modules *modules_new(struct memory *memory, pid_t pid, const struct modules *earlier);
struct modules *modules_ref(struct modules *modules);
void modules_unref(struct modules *modules);

/* In address order. */
size_t modules_count(const struct modules *modules);
const struct module *modules_nth(const struct modules *modules, size_t index);
const struct module *modules_at(const struct modules *modules, uint64_t address);

/* Where to keep what is derived from these modules, so that it is freed with them. */
GData **modules_caches(struct modules *modules);

/* One of those caches, whose keys and values are plain numbers. It starts empty. */
GHashTable *modules_table(struct modules *modules, const char *name);

/* Whether it is glibc's main library. */
bool module_is_libc_so(const struct module *module);

bool module_is_static(const struct module *module);

/* The program, if it is statically linked; or NULL. */
const struct module *modules_static_program(const struct modules *modules);

/* The C library that it is, or that its symbols show to be linked into it; and that one's code. */
enum libc_kind module_libc(const struct module *module);
struct range module_libc_code(const struct module *module);

/* The module with the C library that the program started with, or NULL; and only if it is glibc. */
const struct module *modules_libc(const struct modules *modules);
const struct module *modules_glibc(const struct modules *modules);

/* The address of a variable of glibc's loader, which a static program has in itself; or 0. */
uint64_t modules_loader_lookup(const struct modules *modules, const char *name);

/* Whether it is part of the C library: libc, the loader, or an older glibc's libpthread. */
bool module_is_libc(const struct module *module);

bool module_is_shim(const struct module *module);
const struct module *modules_shim(const struct modules *modules); /* or NULL */

/* The rest reads the dynamic symbol table alone, so it is quick and the same with or without
 * debug information. For a static program it reads the full table, where every name counts both as
 * exported and as imported. */

/* The address of a function or variable that the module exports, or 0. */
uint64_t module_lookup(const struct module *module, const char *name);
bool module_imports(const struct module *module, const char *name);

/* Where calls of an imported function lead now, or 0. That is within the module itself until the
 * loader has bound the name, which it may put off until the first call. */
uint64_t module_binding(const struct module *module, struct memory *memory, const char *name);

/* The name of the exported function that holds `address`, or NULL. Of several aliases it
 * gives the one that programs call: "pthread_mutex_lock", not "__pthread_mutex_lock". */
const char *module_export_at(const struct module *module, uint64_t address);

/* The size of the module's thread-local block. */
size_t module_tls_size(const struct module *module);
