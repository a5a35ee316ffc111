/* Lets the launcher look at a program before Ctrl-C ends it. */
#pragma once

/* Catches SIGINT if there is a launcher and the program has left the signal alone. */
void interrupt_watch(void);
