/* What a ptrace stop does to the system call that a thread is in, and how to avoid or undo it. */
#pragma once

#include "target/proc/proc_thread.h"

/* What a stop would do to a call. */
enum harm {
    HARM_NONE,
    HARM_TRANSFER, /* a stop would cut it short */
    HARM_TIMEOUT,  /* a restart would begin its timeout again, so checks could starve it */
    HARM_FUTEX,    /* its word has changed, so a restart would return */
    HARM_FD,       /* its descriptor is closed, or no longer blocks */
};

/* `modules` tell whose code made the call; NULL if they are unknown. */
enum harm syscall_restart_harm(pid_t pid, const struct modules *modules,
                               const struct thread *thread);

/* Whether the thread is in an epoll_wait with a timeout, which its first stop begins again. */
bool syscall_restart_is_late(const struct thread *thread);

/* For a thread that was watched and never seen blocked, though it may have `slept` meanwhile. */
enum harm syscall_restart_harm_if_running(const struct proc_thread_stat *stat, bool slept);

/* Whether the thread has run too little for that to tell. */
bool syscall_restart_lacks_ticks(const struct proc_thread_stat *stat);

/* Restarts a call that the stop failed with EINTR, or a read of random bytes or zeros that it may
 * have cut short. An epoll_wait keeps one deadline however often it is stopped. Returns whether
 * `state` changed. */
bool syscall_restart(pid_t tid, const struct modules *modules, struct cpu_state *state);

/* For a stopped thread whose failed call was restarted, just before it is released with `signal`,
 * or 0. If it is about to run a handler, the call must fail after all, as the program expects. */
void syscall_restart_yield_to_handler(pid_t tid, int signal);
