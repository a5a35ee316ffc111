/* The C library and the loader that the shim finds itself with.
 *
 * LD_PRELOAD is inherited by programs on musl and on any old glibc, and all of them must start. So
 * the shim's imports have no versions (see local.mk), and those that a C library may lack are weak.
 * On a foreign library, which is any but glibc 2.34 or later, the weak ones may be NULL. */
#pragma once

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/single_threaded.h>

/* What pthread_atfork and at_quick_exit stand for: those are in glibc's static part. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *module);
int __cxa_at_quick_exit(void (*handler)(void), void *module);

/* The name for sigaction that TSan does not intercept. It would put a handler off, while the
 * program's threads ran on. */
int __sigaction(int number, const struct sigaction *action, struct sigaction *before);

/* The C library's own name for clone, which TSan does not intercept. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

extern void *__libc_stack_end;

#pragma weak __clone
#pragma weak __cxa_at_quick_exit
#pragma weak __libc_single_threaded
#pragma weak __libc_stack_end
#pragma weak __register_atfork
#pragma weak __sigaction
#pragma weak _r_debug
#pragma weak dlsym
#pragma weak dlvsym
#pragma weak fcloseall
#pragma weak gnu_get_libc_version
#pragma weak on_exit
#pragma weak pthread_atfork
#pragma weak pthread_attr_getstacksize
#pragma weak pthread_getcpuclockid
#pragma weak pthread_key_create
#pragma weak pthread_setspecific

/* All of these are safe at any time. */

bool libc_is_foreign(void);

enum { LIBC_CAUSE_SIZE = 96 };

/* Writes why a process on this foreign library cannot be checked. */
void libc_explain(char cause[LIBC_CAUSE_SIZE]);

/* The start of the loader's list, which is in the order that symbols are searched for. */
const struct link_map *first_module(void);

/* Where the shim is loaded. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));

/* The shim's own entry in that list, and the name that it was loaded by. */
const struct link_map *shim_module(void);
const char *shim_path(void);

/* NULL if there is none, and before glibc 2.35, which cannot tell without taking a lock. */
const struct link_map *module_holding(const void *address);

/* A function or variable that the module exports, or NULL. */
void *symbol_in(const struct link_map *module, const char *name);

/* The first function of that name in a module after the shim, or NULL. Unlike dlsym, it needs no
 * libdl, is quick, and sees into libraries that were opened with RTLD_LOCAL. */
void *function_after_shim(const char *name);

/* For a function whose meaning changed in `version`: the earlier one, if the code at `caller` was
 * linked with that; otherwise NULL. The loader binds every version to our one wrapper. */
void *function_before_version(const char *name, const char *version, const void *caller);
