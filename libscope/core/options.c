#include "core/options.h"

#include "scope.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_OPTIONS_SIZE = 4096 };

int scope__options_convert(void *known, size_t known_size, const void *given, const char *macro)
{
    size_t size = *(const size_t *)given;
    memset(known, 0, known_size);
    if (!size || size % sizeof size || size > MAX_OPTIONS_SIZE)
        return scope_fail(EINVAL, "scope: options must be made with %s()", macro);
    memcpy(known, given, MIN(size, known_size));
    for (size_t i = known_size; i < size; i++)
        if (((const char *)given)[i])
            return scope_fail(EINVAL, "scope: an option in %s() needs a newer libscope", macro);
    return 0;
}
