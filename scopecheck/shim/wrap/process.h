/* wrap/ has every way into the shim: the functions that it wraps or exports, its signal handlers
 * and, here, its start in a process after exec or fork. */
#pragma once

#include <stdbool.h>

/* Makes the ledger this process's own, if the constructor has not run yet or the shim missed a
 * fork. Not for a vfork child. */
void process_adopt(void);

/* False on a foreign C library, and if the shim was loaded after the C library, as by dlopen, so
 * that no call reaches it. */
bool process_sees_threads(void);
