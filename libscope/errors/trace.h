/* A panic's stack trace. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Writes a line for each caller of the caller, up to the stack address `bound`; may write none. */
void scope__trace_write(char *text, size_t size, uintptr_t bound);
