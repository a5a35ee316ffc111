/*
 * libunwind names the frames, static functions included. The compiler's unwinder finds them,
 * because unw_step() probes the stack in a way that Valgrind reports in the user's program.
 */
#include "trace.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <pthread.h>
#include <stdio.h>
#include <unwind.h>

#define QUOTE(name) #name
#define SYMBOL(name) QUOTE(name)

enum { OWN_FRAMES = 2, MAX_NAME = 256 };

static unw_addr_space_t address_space;
static const unw_accessors_t *accessors;

struct walk {
    char *text;
    size_t room;
    uintptr_t bound;
    uintptr_t callee; /* written once its caller shows that it ends below the bound */
    int depth;
};

/* Linking libunwind would rebind _Unwind_* in the program, and break pthread_exit() there. */
static void load_libunwind(void)
{
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    __typeof__(unw_get_accessors) *get_accessors = dlsym(library, SYMBOL(unw_get_accessors));
    address_space = *(unw_addr_space_t *)dlsym(library, SYMBOL(unw_local_addr_space));
    accessors = get_accessors(address_space);
}

static size_t write_frame(char *text, size_t room, uintptr_t address)
{
    char name[MAX_NAME] = "??";
    unw_word_t offset;
    if (accessors)
        accessors->get_proc_name(address_space, address, name, sizeof name, &offset, NULL);
    Dl_info module;
    if (!dladdr((void *)address, &module))
        module = (Dl_info){.dli_fname = ""};
    return (size_t)snprintf(text, room, "%s (%s+%#zx)\n", name, module.dli_fname,
                            (size_t)(address - (uintptr_t)module.dli_fbase));
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *arg)
{
    struct walk *walk = arg;
    if (_Unwind_GetCFA(context) > walk->bound)
        return _URC_END_OF_STACK;
    if (walk->depth++ > OWN_FRAMES) {
        size_t length = write_frame(walk->text, walk->room, walk->callee);
        if (length >= walk->room)
            return _URC_END_OF_STACK;
        walk->text += length;
        walk->room -= length;
    }
    walk->callee = _Unwind_GetIP(context) - 1; /* inside the call, where addr2line finds its line */
    return _URC_NO_REASON;
}

__attribute__((noinline)) void trace_write(char *text, size_t size, uintptr_t bound)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_libunwind);
    struct walk walk = {.text = text, .room = size, .bound = bound};
    _Unwind_Backtrace(visit_frame, &walk);
    *walk.text = '\0';
}
