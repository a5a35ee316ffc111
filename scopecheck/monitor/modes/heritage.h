/* What the launcher's caller set up before its exec, and meant for the program alone. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* As fork, but the child gets our record locks, adopts orphans if we would, and dies with us. If we
 * have died already, it exits, or has closed `ours` and so finds that socket's other end closed. */
pid_t heritage_fork(int ours);

/* Keeps our later children out of a PID namespace that was made for the program. Returns whether
 * they will be in our own. */
bool heritage_release_namespace(void);
