#include "analysis/glibc/entry_points.h"

#include "analysis/threads/imports.h"
#include "glibc_cpu.h"
#include "target/elf/module_bytes.h"

#include <string.h>

enum { LONGEST_ENTRY_POINT = 1024 };

/* Some builds of pthread_once call their slow path instead, and it is all that they call. */
static bool leads_to(const char *name, const uint8_t *code, uint64_t address, uint64_t function)
{
    return cpu_jump_target(code, address) == function ||
           (g_str_equal(name, "pthread_once") && cpu_callee(code, address).address == function);
}

/* These jump to a slow path that has no exported name, and so leave no frame of their own. */
static const char *name_jumping_to(const struct thread_table *threads, uint64_t function)
{
    static const char *const names[] = {"sem_wait",           "sem_timedwait",
                                        "sem_clockwait",      "pthread_once",
                                        "pthread_mutex_lock", "pthread_mutex_timedlock"};
    const struct module *libc = threads->libc;
    for (size_t i = 0; libc && function && i < G_N_ELEMENTS(names); i++) {
        uint8_t code[LONGEST_ENTRY_POINT];
        uint64_t start = module_lookup(libc, names[i]);
        if (!memory_peek(threads->snapshot->memory, start, code, sizeof code))
            continue;
        for (size_t at = 0; at + CPU_LONGEST_JUMP <= sizeof code; at++)
            if (leads_to(names[i], code + at, start + at, function) &&
                g_strcmp0(module_export_at(libc, start + at), names[i]) == 0)
                return names[i];
    }
    return NULL;
}

const char *entry_points_name(const struct thread_table *threads, uint64_t pc)
{
    return module_export_at(modules_at(threads->modules, pc), pc)
               ?: name_jumping_to(threads, unwind_function_start(threads->unwinder, pc));
}

/* `known` has the name for each address that has been looked up. */
static const char *name_at(const struct thread_table *threads, GHashTable *known, uint64_t pc)
{
    const char *name;
    if (g_hash_table_lookup_extended(known, (void *)pc, NULL, (void **)&name))
        return name;
    name = entry_points_name(threads, pc);
    g_hash_table_insert(known, (void *)pc, (char *)name);
    return name;
}

static struct entry_point find_one(const struct thread_table *threads, GHashTable *known,
                                   const struct thread_entry *thread)
{
    struct entry_point found = {0};
    for (size_t i = 0; i < thread->system_frames; i++) {
        const char *name = name_at(threads, known, thread->trace.calls[i].pc);
        if (!name || g_str_has_prefix(name, "__") || strcmp(name, "clone") == 0)
            continue;
        found.called = name;
        found.called_depth = i;
        if (!found.primitive) {
            found.primitive = name;
            found.depth = i;
        }
    }
    return found;
}

struct entry_point *entry_points_find(const struct thread_table *threads)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    struct entry_point *all = g_new(struct entry_point, threads->entries->len);
    FOR_EACH (const struct thread_entry, thread, threads->entries)
        all[thread->index] = find_one(threads, known, thread);
    return all;
}

bool entry_points_has_raw_call(const struct thread_table *threads, uint16_t number)
{
    const uint8_t codes[][GLIBC_CPU_PASS_SYSCALL_NUMBER_SIZE] =
        GLIBC_CPU_PASS_SYSCALL_NUMBER(number);
    for (size_t i = 0, rest; i < modules_count(threads->modules); i++) {
        const struct module *module = modules_nth(threads->modules, i);
        for (size_t form = 0; form < G_N_ELEMENTS(codes); form++)
            if (imports_has_in(threads, module, "syscall") &&
                module_bytes_after(module, codes[form], sizeof *codes, &rest))
                return true;
    }
    return false;
}
