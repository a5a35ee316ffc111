/* What a ptrace stop does to the system call that a thread is in, and how to avoid or undo it. */
#pragma once

#include "target/snapshot.h"

enum fragility {
    STURDY,
    FRAGILE_TRANSFER, /* a stop would cut it short */
    FRAGILE_TIMEOUT,  /* a restart would begin its timeout again, so checks could starve it */
    FRAGILE_FUTEX,    /* its word has changed, so a restart would return */
};

enum fragility fragility_of(pid_t pid, const struct thread *thread);

/* Makes a call that the stop failed with EINTR start again. Returns whether `registers` changed. */
bool fragile_restart(struct user_regs_struct *registers);

/* Makes a restarted epoll_wait keep one deadline however often it is stopped. Only for a call made
 * by the C library, whose callers expect argument registers to change. */
bool fragile_keep_deadline(struct user_regs_struct *registers);
