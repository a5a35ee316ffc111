/* Finds the functions that the shim wraps. */
#include "shim/shim.h"

static struct next functions;
static atomic_bool resolved;

/* A shim that only another library depends on comes after the C library. */
static void *next_function(const char *name)
{
    void *function = dlsym(RTLD_NEXT, name);
    return function ? function : dlsym(RTLD_DEFAULT, name);
}

/* All at once, because a late dlsym would wait for the loader's lock. Threads that race here store
 * the same values. */
const struct next *next(void)
{
    if (!atomic_load_explicit(&resolved, memory_order_acquire)) {
        KEEP_ERRNO;
#define RESOLVE(name) functions.name = (__typeof__(functions.name))next_function(#name);
        WRAPPED(RESOLVE)
        atomic_store_explicit(&resolved, true, memory_order_release);
    }
    return &functions;
}
