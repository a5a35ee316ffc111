/* Something that the program named, and the line that opened or spawned it. */
#pragma once

#include "base/texts.h"

struct site {
    const char *name;
    const char *file;
    int line;
};

/* `place` is "FILE:LINE". It and `name` may be NULL or empty. */
struct site site_parse(struct texts *texts, const char *name, const char *place);
