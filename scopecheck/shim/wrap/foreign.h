/* A process on a C library that the shim cannot work with. It runs as it would without the shim,
 * and is named as not checked. */
#pragma once

/* With what the constructor was passed. */
void foreign_start(char **environment);

/* The program is about to start a thread. */
void foreign_note_thread(void);

/* The program is leaving with `status`. Returns the status to leave with. */
int foreign_exit_status(int status);
