#pragma once

#include <stddef.h>

/* The rest of the text, or NULL. Not strncmp, which a sanitizer that has yet to start would
 * intercept. */
static inline const char *after_prefix(const char *text, const char *prefix)
{
    for (; *prefix; prefix++, text++)
        if (*text != *prefix)
            return NULL;
    return text;
}

static inline const char *last_component(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        name = *path == '/' ? path + 1 : name;
    return name;
}
