#include "shim/sys/readable.h"

#include "cpu.h"
#include "shim/sys/kernel.h"

#include <sys/mman.h>
#include <unistd.h>

enum { NO_PAGE = 1 };
enum { POPULATE_READ = 22 }; /* for madvise; the headers of glibc 2.34 lack it */

/* Not copy_if_mapped: a filter that the process has inherited may kill it for that call. `known` is
 * the last page that was found readable. */
static bool is_readable(const void *address, uintptr_t *known)
{
    uintptr_t page = (uintptr_t)address & -CPU_PAGE;
    if (page == *known)
        return true;
    *known = page;
    return address && (kernel(SYS_madvise, page, 1L, POPULATE_READ) == 0 ||
                       kernel(SYS_madvise, 0L, 0L, POPULATE_READ) != 0);
}

bool byte_is_readable(const void *address)
{
    return is_readable(address, &(uintptr_t){NO_PAGE});
}

static bool reaches_terminator(const char *string, uintptr_t *known)
{
    for (; is_readable(string, known); string++)
        if (!*string)
            return true;
    return false;
}

bool string_is_readable(const char *string)
{
    return reaches_terminator(string, &(uintptr_t){NO_PAGE});
}

bool strings_are_readable(char *const *list)
{
    uintptr_t list_page = NO_PAGE, string_page = NO_PAGE;
    for (; is_readable(list, &list_page); list++)
        if (!*list || !reaches_terminator(*list, &string_page))
            return !*list;
    return false;
}
