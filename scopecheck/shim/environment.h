#pragma once

#include <string.h>

/* getenv over a given environment, which may be NULL. `prefix` is "NAME=". */
static inline const char *environment_value(char *const *environment, const char *prefix)
{
    for (; environment && *environment; environment++) {
        size_t at = 0;
        while (prefix[at] && prefix[at] == (*environment)[at])
            at++;
        if (!prefix[at])
            return *environment + at;
    }
    return NULL;
}
