/* Which processes hold a descriptor for which object of the kernel's. No object is ever opened
 * through /proc, since that would add an end to a pipe. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct holding {
    pid_t pid, tid; /* /proc shows it under the second */
    int fd;
    char *object; /* as holdings_object_of gives it */
    char *information;
};

struct holdings;

struct holdings *holdings_new(void);
void holdings_free(struct holdings *holdings);

/* Reads the descriptors of a process through its live thread `tid`, unless it has been read.
 * Returns its struct holding, or NULL if it exists and they cannot be read. */
const GPtrArray *holdings_add(struct holdings *holdings, pid_t pid, pid_t tid);

/* Reads every process on the machine, and every thread that has descriptors of its own. Returns the
 * pid_t of the processes that are hidden; NULL if they cannot even be listed, or if new ones never
 * stop coming. */
GArray *holdings_add_all(struct holdings *holdings);

/* Notes what this process would pass on to a child, and would then itself let go of. Whoever
 * started us may hold the same objects where we cannot see. */
void holdings_add_inherited(struct holdings *holdings);

/* The struct holding of an object; and those of all objects. */
const GPtrArray *holdings_of(const struct holdings *holdings, const char *object);
const GPtrArray *holdings_all(const struct holdings *holdings);

/* A new name for what a descriptor refers to: "pipe:[7]", "socket:[8]", "eventfd:[9]" or a path.
 * An epoll set and a timerfd have no identity that shows, so those that look alike share a name.
 * NULL with errno set, to ENOENT if it is closed. */
char *holdings_object_of(pid_t tid, int fd);

/* Its file in fdinfo, which is read when it is first needed; "" if that fails. */
const char *holding_information(struct holding *holding);
