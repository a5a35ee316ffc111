/* Puts a proof, or its absence, into words, which last as long as the process's texts. */
#pragma once

#include "analysis/threads/thread_table.h"

/* 1 for the first thread, then in order of creation; 0 if unknown. */
uint64_t subject_number(const struct subject *subject);

/* The name of the global variable that a thread waits on, or NULL. */
const char *explain_object(const struct process *process, const struct subject *subject);

const char *explain_leak(const struct process *process, const struct subject *subject);

/* What could still wake a blocked thread, or NULL if that goes without saying. */
const char *explain_waker(const struct process *process, const struct subject *subject);
