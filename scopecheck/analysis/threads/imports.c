#include "analysis/threads/imports.h"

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
