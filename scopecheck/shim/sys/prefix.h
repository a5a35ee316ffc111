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
