/* Which functions of the C library the program could call, by what its own modules import. */
#pragma once

#include "analysis/threads/thread_table.h"

bool imports_has(const struct thread_table *threads, const char *function);

/* The same for one module. False for the C library, the shim and an unloaded module. */
bool imports_has_in(const struct thread_table *threads, const struct module *module,
                    const char *function);

/* Also true if a module could look the function up: it imports dlsym, and has the name as text. */
bool imports_can_find(const struct thread_table *threads, const char *function);

/* Whether some module's calls go straight to a C library, as under RTLD_DEEPBIND or dlmopen. */
bool imports_bypass_shim(const struct thread_table *threads, const char *const *functions);
