/*
 * Reading /proc when the process has no descriptor left. That shortage is often the very failure
 * that has cancelled a scope, and its subprocesses must still be found.
 */
#pragma once

#include <stdbool.h>

/* Opens files and closes them again, uses no other descriptor, and may be repeated. */
typedef bool inquiry_fn(void *arg);

/* An inquiry passes what fopen() or opendir() returns through this. */
void *scope__shortage_note(void *opened);

/* Returns the inquiry's answer. If it lacked a descriptor, it is made again where there are some.
 */
bool scope__shortage_overcome(inquiry_fn *inquiry, void *arg);
