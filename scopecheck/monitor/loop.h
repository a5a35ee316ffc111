/* The one event loop, which is GLib's. Sources that are ready together are served in the order in
 * which they were added. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef void loop_handler(void *data);

/* Calls `handler` whenever `fd` is readable. The caller keeps the descriptor. */
GSource *loop_add_fd(int fd, loop_handler *handler, void *data);

/* Calls `handler` once for each time that is set. */
GSource *loop_add_timer(int64_t time, loop_handler *handler, void *data);

/* `time` is monotonic, in microseconds; or LOOP_NEVER. */
void loop_set_timer(GSource *timer, int64_t time);
#define LOOP_NEVER INT64_MAX

/* Accepts NULL. */
void loop_remove(GSource *source);

/* Serves the sources until a handler sets `*done`. Others that were ready by then still run. */
void loop_run(const bool *done);
