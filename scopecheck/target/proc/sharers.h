/* A child from clone(CLONE_VM) is no thread of the process, yet it can wake one. */
#pragma once

#include "target/snapshot.h"

/* NULL, or why such a child cannot be ruled out. `pid` is any live thread of the stopped process.
 */
const char *sharers_find(const struct snapshot *snapshot, pid_t pid);
