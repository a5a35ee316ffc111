/* What the shim reads in /proc. Nothing here keeps errno. */
#pragma once

#include "shim/shim.h"

#include <sys/types.h>

/* How many threads the process has, the kernel's own included; or 0 if that is unknown. */
size_t proc_count_threads(void);

/* Calls `accepts` for each thread but the caller, until it returns true. Returns 1 if it did, 0 if
 * it never did, and -1 if the threads could not be listed. */
int proc_find_thread(bool (*accepts)(pid_t tid, void *data), void *data);

/* Opens one of a thread's files; -1 on failure. */
long proc_open_thread(pid_t tid, const char *file);

/* Reads the start of one of a thread's files, and terminates it. Returns false on failure. */
bool proc_read_thread(pid_t tid, const char *file, char *text, size_t size);

/* The same two for any process, where there is no telling whether the list was complete. */
void proc_visit_threads(pid_t pid, bool (*is_last)(pid_t tid, void *data), void *data);
bool proc_read(pid_t id, const char *file, char *text, size_t size);

/* Which of the first 31 signals a thread of any process blocks, and the letter of its state. */
bool proc_thread_signals(pid_t tid, uint64_t *blocked, char *state);

/* Which of them a process is known to ignore. */
uint64_t proc_ignored_signals(pid_t pid);

/* False only if the thread is known to have ended, or to be one of the kernel's own. */
bool proc_thread_runs_program(pid_t tid);

/* Whether the process has a thread besides the caller, or may have. Keeps errno. */
bool other_threads_exist(void);

/* The last child that the calling thread started and that has not been reaped; or 0. */
pid_t proc_youngest_child(void);

/* Where a process has the shim loaded, or 0 if it is not known to have it. */
uintptr_t proc_shim_address(pid_t pid);

/* 0 if unknown. */
pid_t proc_parent(pid_t pid);

/* Of a process and its ancestors, the first that is known to have the shim loaded; or 0. */
pid_t proc_nearest_with_shim(pid_t pid);

/* The process that one of our pidfds stands for; 0 if unknown. */
pid_t proc_pid_behind(int pidfd);
