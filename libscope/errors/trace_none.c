/* Takes the place of trace.c in a build without libunwind. */
#include "errors/trace.h"

void scope__trace_write(char *text, size_t size, uintptr_t bound)
{
    (void)size;
    (void)bound;
    *text = '\0';
}
