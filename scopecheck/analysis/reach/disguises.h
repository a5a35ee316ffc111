/* Runtimes and libraries with which ordinary programs keep a pointer in a form that marking cannot
 * recognise, or in a place that it cannot read. */
#pragma once

#include "target/elf/modules.h"

/* Returns NULL, or why unreachability cannot be proven in a process with these modules. */
const char *disguises_find(const struct modules *modules);
