/* The functions that the shim wraps, as the program would have found them without it. */
#pragma once

#include "shim/sys/libc.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>
#include <wchar.h>
#include <wordexp.h>

void __cxa_finalize(void *module);

/* What fortified programs call. */
ssize_t __read_chk(int fd, void *to, size_t size, size_t room);
size_t __fread_chk(void *to, size_t room, size_t size, size_t count, FILE *stream);
size_t __fread_unlocked_chk(void *to, size_t room, size_t size, size_t count, FILE *stream);
char *__fgets_chk(char *to, size_t room, int size, FILE *stream);
char *__fgets_unlocked_chk(char *to, size_t room, int size, FILE *stream);
wchar_t *__fgetws_chk(wchar_t *to, size_t room, int size, FILE *stream);
int __poll_chk(struct pollfd *polled, nfds_t count, int timeout, size_t room);

int _IO_getc(FILE *stream);

/* What lies behind scanf in each standard. */
int __isoc99_vfscanf(FILE *stream, const char *format, va_list rest);
int __isoc23_vfscanf(FILE *stream, const char *format, va_list rest);

typedef int main_function(int count, char **arguments, char **environment);
int __libc_start_main(main_function *program, int count, char **arguments, void *init, void *fini,
                      void *loader_fini, void *stack_end);

// clang-format off
#define WRAPPED(X) \
    X(pthread_create) X(pthread_detach) X(pthread_join) X(pthread_tryjoin_np) \
    X(pthread_timedjoin_np) X(pthread_clockjoin_np) X(thrd_create) X(thrd_detach) X(thrd_join) \
    X(_exit) X(quick_exit) X(execve) X(execvpe) X(execveat) X(fexecve) X(posix_spawn) \
    X(posix_spawnp) X(dlclose) X(__cxa_finalize) X(close) X(fclose) X(sigaction) X(signal) \
    X(__sysv_signal) X(closefrom) X(close_range) X(prctl) X(syscall) X(unshare) X(setns) \
    X(chroot) X(daemon) X(mprotect) X(sigset) X(system) X(popen) X(alarm) X(ualarm) X(setitimer) \
    X(pthread_exit) X(fork) X(kill) X(raise) X(sigqueue) X(sigaltstack) X(wordexp) \
    X(exit) X(__libc_start_main) \
    X(pclose) X(dup2) X(dup3) X(setsockopt) \
    X(read) X(__read_chk) X(readv) X(write) X(writev) X(poll) X(__poll_chk) X(ppoll) \
    X(__fread_unlocked_chk) X(__fgets_unlocked_chk) \
    X(getc_unlocked) X(fgetc_unlocked) X(getchar_unlocked) X(_IO_getc) \
    X(fread) X(fread_unlocked) X(__fread_chk) X(fgets) X(fgets_unlocked) X(__fgets_chk) \
    X(getdelim) X(__getdelim) X(getline) X(getc) X(fgetc) X(getchar) X(__uflow) \
    X(getwc) X(fgetwc) X(getwchar) X(fgetws) X(__fgetws_chk) \
    X(waitpid) X(wait3) X(wait4) X(waitid) X(setpgid) X(getppid) X(clone) \
    X(setuid) X(seteuid) X(setreuid) X(setresuid)

/* The same for those that only the wrappers call, and that a C library may lack. */
#define WRAPPED_IF_THERE(X) X(__isoc99_vfscanf) X(__isoc23_vfscanf)
// clang-format on

/* The definitions that ours hide, some of which are deprecated. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
struct next {
#define DECLARE(name) __typeof__(name) *(name);
    WRAPPED(DECLARE)
    WRAPPED_IF_THERE(DECLARE)
#undef DECLARE
};
#pragma GCC diagnostic pop

/* For next() alone, which is inline because getc and its like go through it. */
extern struct next next_functions __attribute__((visibility("hidden")));
extern atomic_bool next_is_resolved __attribute__((visibility("hidden")));
__attribute__((cold)) void next_resolve(void);

/* Safe at any time: a wrapper may run before the shim's constructor. */
static inline const struct next *next(void)
{
    if (!atomic_load_explicit(&next_is_resolved, memory_order_acquire))
        next_resolve();
    return &next_functions;
}

/* In a wrapper: the same, but of the version that its caller was linked with. */
#define NEXT_AS_LINKED(name, changed_in)                                                         \
    ((__typeof__(name) *)function_before_version(#name, changed_in, __builtin_return_address(0)) \
         ?: next()->name)
