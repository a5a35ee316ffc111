/* What /proc says about one thread, without stopping it. */
#pragma once

#include "target/snapshot.h"

enum task_state { TASK_RUNNING, TASK_BLOCKED, TASK_GONE, TASK_HIDDEN /* we may not look */ };

/* Fills in a blocked thread's system call, stack pointer and pc. `thread->tid` must be set. */
enum task_state task_peek(pid_t pid, struct thread *thread);

/* The letter that ps shows; 'X' if the thread is gone. */
char task_letter(pid_t pid, pid_t tid);

/* The kernel's PF_ flags. */
enum { TASK_EXITING = 0x4, TASK_IO_WORKER = 0x10, TASK_FORKED = 0x40, TASK_USER_WORKER = 0x4000 };
unsigned task_flags(pid_t pid, pid_t tid);

/* Whether the process exists and began no later than `boot_time`: ids are reused. */
bool process_alive_since(pid_t pid, int64_t boot_time);

/* In microseconds. */
int64_t boot_time_now(void);
int64_t task_cpu_time(pid_t pid, pid_t tid);
int64_t process_cpu_time(pid_t pid);

/* The signals that the process's POSIX timers send. Appends their values to `words`, if given. */
uint64_t process_timers(pid_t pid, GArray *words);
