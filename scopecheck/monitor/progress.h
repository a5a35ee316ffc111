/* A line on the terminal that says what a slow check is doing. It shows after a second. */
#pragma once

#include <sys/types.h>

struct progress;

/* NULL, which the others accept, unless `fd` is a terminal. `pid` is 0 for a core, and `step`
 * a literal. */
struct progress *progress_start(int fd, pid_t pid, const char *step);
void progress_step(struct progress *progress, const char *step);

/* Erases the line. */
void progress_end(struct progress *progress);
