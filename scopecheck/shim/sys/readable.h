/* For pointers that the program gives to a system call, which must fail with EFAULT where the shim
 * would crash. These are true if the kernel does not say, as before Linux 5.14, but never for NULL.
 * They do not keep errno. */
#pragma once

#include <stdbool.h>

bool byte_is_readable(const void *address);

bool string_is_readable(const char *string);

/* `list` ends with NULL. */
bool strings_are_readable(char *const *list);
