/* Usage: late LIBRARY
 * Loads the shim with dlopen, too late for it to see threads, and prints what a region returns. */
#include "support/fixture.h"

#include <dlfcn.h>
#include <scopecheck.h>

int main(int argc, char **argv)
{
    void *shim = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    require(shim);
    __typeof__(scopecheck_begin_at) *begin = dlsym(shim, "scopecheck_begin_at");
    __typeof__(scopecheck_end) *end = dlsym(shim, "scopecheck_end");
    printf("%d ", end(begin("request", NULL, 0), NULL));
}
