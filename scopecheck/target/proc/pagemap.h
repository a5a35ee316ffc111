/* Which pages of a live process may hold something that it wrote. */
#pragma once

#include "target/memory.h"

struct pagemap;

/* Takes over `fd`, which is /proc/PID/pagemap, and borrows `mem`, which is /proc/PID/mem. */
struct pagemap *pagemap_new(pid_t pid, int fd, int mem);
void pagemap_free(struct pagemap *pagemap);

/* As `written` in struct memory_source. */
bool pagemap_written(struct pagemap *pagemap, const struct mapping *mapping, struct range part,
                     GArray *ranges);
