/* Writes to a descriptor that the program may share, such as its stderr. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Copes with a descriptor that the program made non-blocking, and raises no SIGPIPE. */
bool stream_write(int fd, const GString *text);

/* Writes "scopecheck: MESSAGE" as one line, with the program's text made safe for a terminal. */
void stream_message(int fd, const char *format, ...) G_GNUC_PRINTF(2, 3);
