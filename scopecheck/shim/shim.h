/* shim/ is libscopecheck.so: it records the program's threads, and asks the analyser for checks.
 *
 * It runs in other people's programs: in signal handlers, vfork children and sanitizers' start-up.
 * So it never calls malloc, keeps errno, and makes its system calls through kernel(). */
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

/* The other models may call malloc on first use. */
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local

static inline void restore_errno(const int *saved)
{
    errno = *saved;
}

/* Puts errno back when the enclosing block ends. */
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int kept_errno = errno
