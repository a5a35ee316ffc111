#include "trace.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <pthread.h>
#include <stdio.h>
#include <ucontext.h>

#define QUOTE(name) #name
#define SYMBOL(name) QUOTE(name)

enum { OWN_FRAMES = 2, MAX_NAME = 256 };

static struct {
    __typeof__(unw_init_local) *init;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_register;
    __typeof__(unw_get_proc_name) *get_name;
} unwind;

/* Linking libunwind would rebind _Unwind_* in the program, and break pthread_exit() there. */
static void load_libunwind(void)
{
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    unwind.init = dlsym(library, SYMBOL(unw_init_local));
    unwind.step = dlsym(library, SYMBOL(unw_step));
    unwind.get_register = dlsym(library, SYMBOL(unw_get_reg));
    unwind.get_name = dlsym(library, SYMBOL(unw_get_proc_name));
}

static size_t write_frame(char *text, size_t size, unw_cursor_t *cursor)
{
    char name[MAX_NAME] = "??";
    unw_word_t address, offset;
    unwind.get_name(cursor, name, sizeof name, &offset);
    unwind.get_register(cursor, UNW_REG_IP, &address);
    address--; /* into the call, where addr2line gives its line */
    Dl_info module;
    if (!dladdr((void *)address, &module))
        module = (Dl_info){.dli_fname = ""};
    return (size_t)snprintf(text, size, "%s (%s+%#zx)\n", name, module.dli_fname,
                            (size_t)(address - (uintptr_t)module.dli_fbase));
}

__attribute__((noinline)) void trace_write(char *text, size_t size, uintptr_t bound)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_libunwind);
    *text = '\0';
    ucontext_t context = {0};
    unw_cursor_t cursor, caller;
    if (!unwind.init || getcontext(&context) || unwind.init(&caller, (unw_context_t *)&context))
        return;
    for (size_t depth = 0, used = 0;; depth++) {
        cursor = caller;
        unw_word_t frame_end;
        if (unwind.step(&caller) <= 0 || unwind.get_register(&caller, UNW_REG_SP, &frame_end) ||
            frame_end > bound)
            return;
        size_t length = depth < OWN_FRAMES ? 0 : write_frame(text + used, size - used, &cursor);
        if (used + length >= size) {
            text[used] = '\0';
            return;
        }
        used += length;
    }
}
