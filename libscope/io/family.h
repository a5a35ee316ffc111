/*
 * A subprocess and all that it has started, except a daemon, which leaves its session and parent.
 *
 * A process group does not hold them all: some programs make groups of their own, and on a terminal
 * the subprocess has none. So they are also traced through /proc, by their parents, and by two
 * marks that even an orphan keeps. One is in the environment, which a program may clear. The other
 * is a resource limit, which the caller may have chosen for itself.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct family {
    pid_t leader; /* the subprocess, or 0 once it has been reaped */
    pid_t group;  /* or 0 if it is the caller's */
    bool signalled, killed;
    char mark[64];
    unsigned long long limit;   /* or 0 */
    unsigned long long founded; /* in clock ticks since boot */
    struct member *known;
    size_t known_count;
};

/* Call before the leader starts, on a thread that has no other family until this one ends. */
void scope__family_found(struct family *family);
/* Returns the caller's environment with the family's mark, to be freed; NULL without memory. */
char **scope__family_mark_environment(struct family *family);
/* For the leader to call before its exec. Safe in a vfork child. */
void scope__family_mark_limit(const struct family *family);
void scope__family_signal(struct family *family, int signal);
/* Whether any member that can be signalled has yet to end. Call once the leader has been reaped. */
bool scope__family_remains(struct family *family);
/* Call when none remains. Kills any in the group that /proc did not show. */
void scope__family_end(struct family *family);
