/* The signals that are sent to the launcher, which it reads instead of being disturbed by them. */
#pragma once

#include <stdbool.h>
#include <sys/signalfd.h>

/* Takes over every signal. Returns a descriptor that is readable while one waits. */
int inbox_open(void);

/* Takes the next signal, if any. */
bool inbox_next(int inbox, struct signalfd_siginfo *received);

/* In the child: puts back the signal settings that the launcher was given. */
void inbox_restore_signals(void);
