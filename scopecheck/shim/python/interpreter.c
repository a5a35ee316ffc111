#include "shim/python/interpreter.h"

#include "shim/sys/kernel.h"
#include "shim/sys/libc.h"

#include <string.h>

static struct interpreter interpreter;
static const struct link_map *_Atomic examined; /* the module with CPYTHON_MARK */
static atomic_bool understood, searched;

static bool read_carefully(void *unused, uint64_t address, void *buffer, size_t size)
{
    (void)unused;
    KEEP_ERRNO;
    return copy_if_mapped(buffer, address, size) == size;
}

static uint64_t look_up(const void *module, const char *name)
{
    return (uintptr_t)symbol_in(module, name);
}

static bool open_interpreter(const struct link_map *module)
{
    struct interpreter found = {
        .module = module,
        .own_state = symbol_in(module, "PyGILState_GetThisThreadState"),
        .running_state = symbol_in(module, "PyThreadState_GetUnchecked")
                             ?: symbol_in(module, "_PyThreadState_UncheckedGet"),
        .get_allocator = symbol_in(module, "PyMem_GetAllocator"),
        .set_allocator = symbol_in(module, "PyMem_SetAllocator"),
    };
    if (!found.own_state || !found.running_state || !found.get_allocator || !found.set_allocator ||
        cpython_open(&found.direct, look_up, module) != CPYTHON_UNDERSTOOD)
        return false;
    found.careful = found.direct;
    found.careful.read = read_carefully;
    interpreter = found;
    return true;
}

static void examine(const struct link_map *module)
{
    const struct link_map *none = NULL;
    if (symbol_in(module, CPYTHON_MARK) && atomic_compare_exchange_strong(&examined, &none, module))
        understood = open_interpreter(module);
}

/* The loader's list can be walked only before the first thread. An interpreter that is loaded
 * later is noticed when it starts a thread of its own. */
const struct interpreter *interpreter_find(const void *routine)
{
    if (examined)
        return interpreter_known();
    if (!searched && !atomic_exchange(&searched, true)) {
        for (const struct link_map *module = first_module(); module; module = module->l_next)
            examine(module);
    } else {
        const struct link_map *module = module_holding(routine);
        if (module && strstr(module->l_name, "python"))
            examine(module);
    }
    return interpreter_known();
}

const struct interpreter *interpreter_known(void)
{
    return understood ? &interpreter : NULL;
}

bool interpreter_is_unknown_and_over(const void *code)
{
    /* A module's code lies before its dynamic section. module_holding would need glibc 2.35. */
    const struct link_map *module = examined;
    if (!module || understood || (uintptr_t)code < module->l_addr || code >= (void *)module->l_ld)
        return false;
    int (*is_initialized)(void) = symbol_in(module, "Py_IsInitialized");
    return is_initialized && !is_initialized();
}

void interpreter_unloading(uintptr_t base)
{
    const struct link_map *module = examined;
    if (module && module->l_addr == base) {
        understood = false;
        examined = NULL;
    }
}
