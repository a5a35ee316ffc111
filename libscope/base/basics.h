/*
 * base/ holds the primitives under everything else: lists, atomics, the clock, spin locks and
 * parking. It knows nothing of jobs or scopes.
 */
#pragma once

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define CACHE_LINE 64

/* Prints "libscope: MESSAGE" and aborts. */
void scope__die(const char *message) __attribute__((noreturn, cold));
