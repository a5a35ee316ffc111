/* Finds the pointers that a live process has left with the kernel, without consuming anything. */
#pragma once

#include "target/snapshot.h"

/* As struct snapshot's kernel_words, but for pending signals. `pid` is any live thread. The set
 * `shim_fds` is passed over. */
const char *kernel_words_find(pid_t pid, bool moving, const struct memory *memory,
                              GHashTable *shim_fds, GArray *words);
