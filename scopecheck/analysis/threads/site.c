#include "analysis/threads/site.h"

#include <stdlib.h>
#include <string.h>

struct site site_parse(struct texts *texts, const char *name, const char *place)
{
    const char *colon = place ? strrchr(place, ':') : NULL;
    struct site site = {name && *name ? name : NULL, NULL, 0};
    if (colon) {
        site.file = texts_printf(texts, "%.*s", (int)(colon - place), place);
        site.line = (int)strtol(colon + 1, NULL, 10);
    }
    return site;
}
