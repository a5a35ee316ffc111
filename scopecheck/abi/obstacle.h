/* What keeps the loader from preloading the shim into a program. The shim asks before each exec,
 * and the launcher before it starts the first program. */
#pragma once

#include <stdbool.h>

enum obstacle {
    OBSTACLE_NONE,    /* or none that can be seen */
    OBSTACLE_MISSING, /* there is no such program, so the exec will fail */

    /* The loader ignores LD_PRELOAD, or there is no loader. */
    OBSTACLE_STATIC,
    OBSTACLE_SETUID,
    OBSTACLE_SETGID,
    OBSTACLE_CAPABILITIES,

    /* The loader would complain on the program's stderr. */
    OBSTACLE_32_BIT,
    OBSTACLE_OTHER_CPU,
    OBSTACLE_EMULATOR, /* which hands LD_PRELOAD on to a program for another processor */
    OBSTACLE_SHIM_UNREADABLE,

    /* The new shim would not know of a seccomp filter, which could kill the program for its call.
     */
    OBSTACLE_FILTER,

    /* The loader only answers a query, as for ldd. Among the libraries it would list the shim. */
    OBSTACLE_LISTING,
    OBSTACLES
};

static inline bool obstacle_upsets_loader(enum obstacle obstacle)
{
    return obstacle >= OBSTACLE_32_BIT;
}

/* As syscall(), with six arguments. The shim must make its calls in its own way. */
typedef long system_call(long number, const long arguments[6]);

/* Where execvp looks if PATH is not set. */
#define OBSTACLE_DEFAULT_PATH "/bin:/usr/bin"

struct executable {
    int directory; /* with `name`, as execveat takes them; an empty name means `directory` itself */
    const char *name;
    const char *search; /* the value of PATH, if the name is to be looked up in that; else NULL */
    int working_directory; /* the new program's, where a relative interpreter is looked for */
};

/* Follows "#!" lines. If there is an obstacle, stores the path of the file that has it in `file`,
 * or "" if that is unknown or does not fit. Async-signal-safe. */
enum obstacle obstacle_find(system_call *call, struct executable program, char *file,
                            unsigned file_size);
