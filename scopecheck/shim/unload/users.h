/* unload/ finds which threads have to do with a library that is being closed, and stops none. */
#pragma once

#include "shim/sys/modules.h"

enum library_use {
    LIBRARY_UNUSED,
    LIBRARY_STARTED_THREAD, /* it is in the creation stack of a thread that may yet be reported */
    LIBRARY_MAY_RUN,        /* another thread is in its code, or that could not be ruled out */
};

/* Only inside dlclose, whose lock keeps callers apart. Keeps errno. */
enum library_use library_use(struct extent code);
