/* The launcher's caller takes it for the program. So its signals go on to the program, and the
 * program's stops and its end come back. */
#pragma once

#include "monitor/modes/witness.h"
#include "monitor/occasions/hang.h"

#include <sys/wait.h>

struct relay {
    struct session *session;
    struct hang_watch *hangs;
    struct witness *witness; /* or NULL */
    int inbox;

    bool ended;
    siginfo_t end;        /* of the program, once it has ended */
    int too_late;         /* a signal that would have ended it, had it still been there */
    int ending, revivals; /* the last signal that should end it, and the tries that are left */
};

/* Passes on the signals that have come, and sees whether the program has stopped or ended. */
void relay_signals(struct relay *relay);

/* For when the program may have made a process group, or its job may have got the terminal. */
void relay_follow_group(struct relay *relay);
