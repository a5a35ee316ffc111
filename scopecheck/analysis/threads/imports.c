#include "analysis/threads/imports.h"

#include "target/elf/module_bytes.h"

#include <string.h>

bool imports_has_in(const struct thread_table *threads, const struct module *module,
                    const char *function)
{
    return !module->unloaded && !thread_table_is_system_code(threads, module->range.start) &&
           module_imports(module, function);
}

bool imports_has(const struct thread_table *threads, const char *function)
{
    for (size_t i = 0; i < modules_count(threads->modules); i++)
        if (imports_has_in(threads, modules_nth(threads->modules, i), function))
            return true;
    return false;
}

bool imports_can_find(const struct thread_table *threads, const char *function)
{
    if (imports_has(threads, function))
        return true;
    for (size_t i = 0, rest; i < modules_count(threads->modules); i++) {
        const struct module *module = modules_nth(threads->modules, i);
        if ((imports_has_in(threads, module, "dlsym") ||
             imports_has_in(threads, module, "dlvsym")) &&
            module_bytes_after(module, function, strlen(function), &rest))
            return true;
    }
    return false;
}

static bool is_bound_to_libc(const struct thread_table *threads, const struct module *module,
                             const char *function)
{
    if (!imports_has_in(threads, module, function))
        return false;
    const struct module *callee =
        modules_at(threads->modules, module_binding(module, threads->snapshot->memory, function));
    return callee && module_is_libc_so(callee);
}

bool imports_bypass_shim(const struct thread_table *threads, const char *const *functions)
{
    for (; *functions; functions++)
        for (size_t i = 0; i < modules_count(threads->modules); i++)
            if (is_bound_to_libc(threads, modules_nth(threads->modules, i), *functions))
                return true;
    return false;
}
