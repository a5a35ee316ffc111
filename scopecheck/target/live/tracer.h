/* Stops and releases a process's threads. All calls for one tracer come from one thread. */
#pragma once

#include "target/live/syscall_restart.h"

enum hold {
    HOLD_NONE,   /* not dealt with yet */
    HOLD_SPARED, /* left asleep, because a stop would disturb it */
    HOLD_STOPPING,
    HOLD_STOPPED,
    HOLD_MISSED, /* could not be stopped */
    HOLD_GONE,
};

struct tracee {
    struct thread thread;
    enum hold hold;
    struct proc_thread_stat stat; /* from before anything was held; all 0 if it was not read then */
    int signal;                   /* that it was about to take, and must still get */
    int64_t first_cpu_time;       /* when it was first seen running, plus one; or 0 */
    int64_t first_sleeps;         /* how often it had slept by then */
    bool peeked;                  /* `thread` is as the latest pass found it, asleep */
};

struct tracer {
    pid_t pid;
    bool final;         /* the threads will never run again, so nothing can disturb them */
    GPtrArray *tracees; /* struct tracee, in order of discovery */
    GHashTable *by_tid;
    const struct modules *modules; /* as they were a while ago; or NULL */
    GHashTable *shim_fds;          /* the sockets on which the shim awaits our answers */
    GError *blindness;             /* why we could not even look at some thread; or NULL */
    pid_t refused;                 /* a thread that it would not let us attach to; or 0 */
};

struct tracer *tracer_new(pid_t pid, bool final, const struct modules *modules);

/* Releases whatever is still held. */
void tracer_free(struct tracer *tracer);

/* Lets threads that are runnable go on until they block, end or prove to be busy: a thread that is
 * just finishing is no leak, and one that is just starting has yet to reach its wait. */
void tracer_settle(struct tracer *tracer);

/* Stops every thread that can be stopped unnoticed, and all of them if the tracer is final. */
void tracer_stop_all(struct tracer *tracer);

/* Fills in `shim_fds` from what the threads were last seen doing. `modules` may be NULL. */
void tracer_find_shim_fds(struct tracer *tracer, const struct modules *modules);

/* Records that the thread's file `name` in /proc could not be read, with errno, unless that is
 * because the thread has ended. Returns whether it has. */
bool tracer_note_unread(struct tracer *tracer, pid_t tid, const char *name);

/* False if the process has been killed, or has called exit or exec, since it was stopped. */
bool tracer_still_holds(const struct tracer *tracer);

void tracee_release(struct tracee *tracee);

/* For a final tracer: waits until the process, told to exit, has taken the held threads with it. */
void tracer_await_exit(struct tracer *tracer);
