/*
 * libunwind names the frames, static functions included. The compiler's unwinder finds them,
 * because unw_step() probes the stack in a way that Valgrind reports in the user's program.
 */
#include "errors/trace.h"

#include "base/atomics.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <unwind.h>

#define QUOTE(name) #name
#define SYMBOL(name) QUOTE(name)

enum { OWN_FRAMES = 2, MAX_NAME = 256, CACHED_FRAMES = 127 };

static unw_addr_space_t address_space;
static const unw_accessors_t *accessors;

/* libunwind reads /proc and a module's file for each name, so recent ones are kept. */
static struct frame {
    atomic_bool busy; /* never waited for, since a fork may leave it set */
    uintptr_t address, base;
    uint64_t unloads;
    const char *module;
    char name[MAX_NAME];
} cache[CACHED_FRAMES];

struct walk {
    uint64_t unloads; /* how many modules have gone, and left their addresses to others */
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

static void look_up(struct frame *frame, uintptr_t address, uint64_t unloads)
{
    frame->address = address;
    frame->unloads = unloads;
    snprintf(frame->name, sizeof frame->name, "??");
    unw_word_t offset;
    if (accessors)
        accessors->get_proc_name(address_space, address, frame->name, sizeof frame->name, &offset,
                                 NULL);
    Dl_info module;
    if (!dladdr((void *)address, &module))
        module = (Dl_info){.dli_fname = ""};
    frame->module = module.dli_fname;
    frame->base = (uintptr_t)module.dli_fbase;
}

static size_t write_frame(const struct walk *walk)
{
    uintptr_t address = walk->callee;
    struct frame spare = {0}, *frame = &cache[address % CACHED_FRAMES];
    if (atomic_exchange(&frame->busy, true))
        frame = &spare;
    announce_acquire(frame);
    if (!frame->module || frame->address != address || frame->unloads != walk->unloads)
        look_up(frame, address, walk->unloads);
    int length = snprintf(walk->text, walk->room, "%s (%s+%#zx)\n", frame->name, frame->module,
                          (size_t)(address - frame->base));
    announce_release(frame);
    store_release(&frame->busy, false);
    return (size_t)length;
}

static int read_unloads(struct dl_phdr_info *module, size_t size, void *unloads)
{
    (void)size;
    *(uint64_t *)unloads = module->dlpi_subs;
    return 1;
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *arg)
{
    struct walk *walk = arg;
    if (_Unwind_GetCFA(context) > walk->bound)
        return _URC_END_OF_STACK;
    if (walk->depth++ > OWN_FRAMES) {
        size_t length = write_frame(walk);
        if (length >= walk->room)
            return _URC_END_OF_STACK;
        walk->text += length;
        walk->room -= length;
    }
    walk->callee = _Unwind_GetIP(context) - 1; /* inside the call, where addr2line finds its line */
    return _URC_NO_REASON;
}

__attribute__((noinline)) void scope__trace_write(char *text, size_t size, uintptr_t bound)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_libunwind);
    struct walk walk = {.text = text, .room = size, .bound = bound};
    dl_iterate_phdr(read_unloads, &walk.unloads);
    _Unwind_Backtrace(visit_frame, &walk);
    *walk.text = '\0';
}
