/* live/ presents a running process as a snapshot: by a glance, which leaves it running, or by
 * stopping it without its noticing. */
#pragma once

#include "target/live/hints.h"
#include "target/snapshot.h"

struct sightings;

struct inspection {
    pid_t pid;

    /* If not NULL, the process is only glanced at, and the snapshot is a moving one. These come
     * from sightings_new, and serve every glance at one process. */
    struct sightings *glance;
    struct hints hints;

    bool settle; /* first let threads that are finishing finish */
    bool final;  /* the threads will not run again: the process is exiting or will be killed */

    /* A process that cannot be traced is still read, for a report without proofs. These two make it
     * an error instead: if another tracer has it, and if the kernel refuses us. */
    bool fail_if_taken, fail_if_denied;

    /* The thread that asked for the check, by the id that the program knows; or 0. After a final
     * inspection it alone is released, to end the process, except under an emulator. */
    pid_t caller;
    uint64_t caller_blocked; /* its signal mask before it asked */
    uint64_t caller_context; /* the ucontext, if it asked from a signal handler; or 0 */

    const struct modules *earlier; /* from the last check of this program; or NULL */

    /* Called after the snapshot has been examined, if it proved sound, with the process still held;
     * or NULL. */
    void (*conclude)(void *data);
};

/* Calls `function` on another thread, with the process stopped unless this is a glance. Returns
 * whether it could. If the process dies midway it fails, and whatever `function` found means
 * nothing. */
bool process_inspect(const struct inspection *inspection,
                     void (*function)(struct snapshot *snapshot, void *data), void *data,
                     GError **error);
