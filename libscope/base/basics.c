#include "base/basics.h"

#include <stdio.h>
#include <stdlib.h>

void scope__die(const char *message)
{
    fprintf(stderr, "libscope: %s\n", message);
    abort();
}
