/* What /proc says about a whole process, without stopping it. */
#pragma once

#include "target/snapshot.h"

/* By job control. */
bool proc_process_is_stopped(pid_t pid);

/* Whether /proc is there, and numbers processes as our own system calls do. */
bool proc_process_ids_agree(void);

/* Whether the process exists and began no later than `boot_time`: ids are reused. One that is
 * hidden counts as alive. */
bool proc_process_alive_since(pid_t pid, int64_t boot_time);

/* In microseconds. */
int64_t boot_time_now(void);
int64_t proc_process_cpu_time(pid_t pid);

/* The signals that the process's POSIX timers send; UINT64_MAX if they cannot be listed. Appends
 * their values to `words`, if given. */
uint64_t proc_process_timers(pid_t pid, GArray *words);

/* The signals that it has handlers for; UINT64_MAX if that cannot be read. */
uint64_t proc_process_caught_signals(pid_t pid);
