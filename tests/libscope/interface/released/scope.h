/*
 * libscope: structured concurrency on POSIX threads. See libscope(7).
 *
 * No task outlives its scope, a task's error reaches the scope's owner, and cancellation reaches
 * every task below. A task may block in any call without holding up another.
 *
 * A function that returns int returns 0 or an error code: an errno value, a SCOPE_E code, or what a
 * task returned. scope_last_error() describes it. Any thread may call any function while the scope
 * involved is open; only scope_interrupt_raise() is async-signal-safe. "Cancellable" means that the
 * call returns SCOPE_ECANCELED, having done nothing, when the calling task is cancelled.
 */
#ifndef SCOPE_H
#define SCOPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct scope;
struct scope_task;
struct scope_channel;

typedef int scope_fn(struct scope *s, void *arg);
typedef void scope_cleanup_fn(void *arg);

/* Times are nanoseconds on CLOCK_MONOTONIC. */
#define SCOPE_MS(n) ((int64_t)((n)*INT64_C(1000000)))
#define SCOPE_SECONDS(n) ((int64_t)((n)*INT64_C(1000000000)))
#define SCOPE_FOREVER INT64_MAX

/* ---- Errors: scope_fail(3) ---- */

/* These equal no errno value, positive or negated. */
enum { SCOPE_ECANCELED = -5001, SCOPE_ETIMEDOUT = -5002, SCOPE_EPANIC = -5003 };

/* Made by the library and read-only. An aggregate repeats the first fields of errors[0]. */
struct scope_error {
    int code;
    const char *message;
    const char *task;                        /* the name of the task or scope, or "" */
    const char *site;                        /* "file:line" of its spawn, or "" */
    const char *trace;                       /* a panic's stack, or NULL */
    const struct scope_error *cause;         /* or NULL */
    const struct scope_error *const *errors; /* an aggregate's members */
    size_t count;                            /* 0 unless this is an aggregate */
    size_t dropped;                          /* failures that did not fit in `errors` */
};

typedef void scope_failure_fn(const struct scope_error *error, void *arg);

/* Gives `code` a message and returns it: `return scope_fail(errno, "open %s", path);` */
int scope_fail(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The same, with the last error as the cause. */
int scope_wrap(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Ends the calling task with SCOPE_EPANIC and runs its cleanups. Outside a task, aborts. */
void scope_panic(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/* The calling task's or thread's latest failure, or NULL. Valid until its next one, or its end. */
const struct scope_error *scope_last_error(void);
/* Searches an error, its members and its causes for `code`. Returns NULL if it is not there. */
const struct scope_error *scope_error_find(const struct scope_error *error, int code);
void scope_error_print(const struct scope_error *error, FILE *out);
/* Returns the error in a form that lives until it is released; NULL if memory has run out. */
const struct scope_error *scope_error_keep(const struct scope_error *error);
void scope_error_release(const struct scope_error *error);
const char *scope_strerror(int code);

/* ---- Scopes: scope_run(3) ---- */

enum scope_policy {
    SCOPE_FAIL_FAST,    /* the first failure cancels the rest */
    SCOPE_SUPERVISE,    /* tasks fail alone */
    SCOPE_FIRST_SUCCESS /* the first task to succeed cancels the rest */
};

/* Lets a signal handler cancel scopes. Give it static storage; it starts as zero. */
struct scope_interrupt {
    int raised_;
};

/* Write SCOPE_OPTIONS(.name = "fetch", ...). A field left out has its default. */
struct scope_options {
    size_t size;
    const char *name;
    int64_t timeout;     /* from now; a negative one has passed already */
    int64_t deadline;    /* as scope_now() counts */
    int max_concurrency; /* tasks running at once */
    enum scope_policy policy;
    bool shield;                  /* inherit no cancellation and no deadline */
    bool read_sigmask;            /* this thread has just changed its signal mask */
    scope_failure_fn *on_failure; /* SCOPE_SUPERVISE: handles each task's failure */
    void *on_failure_arg;
    struct scope_interrupt *interrupt;
};
#define SCOPE_OPTIONS(...) SCOPE_SIZED_(scope_options, __VA_ARGS__)

/*
 * Calls `body`, waits for every task, and returns the first real error. Inside a body or task it
 * opens a child scope. `options` may be NULL. The body's locals die before the wait.
 */
int scope_run(scope_fn *body, void *arg, const struct scope_options *options);

/*
 * The same with a block as the body: `int rc; SCOPE_BLOCK(s, &rc, NULL) { scope_go(s, ...); }`.
 * To fail, set `rc` and break. Leaving by return or goto cancels the tasks, then waits for them.
 */
#define SCOPE_BLOCK(s, result, options)                                                \
    for (struct scope_block s##_block_ __attribute__((cleanup(scope_block_close_))),   \
         *s##_once_ = scope_block_open_(&s##_block_, result, options, SCOPE_SITE_(s)); \
         s##_once_; s##_block_.completed = true, s##_once_ = NULL)                     \
        for (struct scope *s = s##_block_.scope, *s##_open_ = s; s##_open_; s##_open_ = NULL)

/* Zeroed memory that is freed after the scope's tasks and cleanups. NULL fails the scope. */
void *scope_alloc(struct scope *s, size_t size) __attribute__((malloc, alloc_size(2)));
/* Calls `cleanup` after the scope's last task, newest first; at once if it returns an error. */
int scope_defer(struct scope *s, scope_cleanup_fn *cleanup, void *arg);
/* The same when the calling task or body ends, however it ends. */
int scope_finally(scope_cleanup_fn *cleanup, void *arg);
/* Writes the tree of this process's open scopes and running tasks. */
int scope_dump(FILE *out);

/* ---- Tasks: scope_go(3) ---- */

/*
 * Starts task(s, arg) and never runs it inside the call. At the scope's limit, the body waits for a
 * slot, cancellably. An error is also recorded on the scope, so checking it is optional. EINVAL if
 * `arg` points to a local that would die before the scope's end.
 */
int scope_go(struct scope *s, scope_fn *task, void *arg);
/* The same, but the task gets its own copy of the `size` bytes at `arg`. */
int scope_go_copy(struct scope *s, scope_fn *task, const void *arg, size_t size);

/* Write SCOPE_TASK(.name = "worker", ...). A field left out has its default. */
struct scope_task_options {
    size_t size;
    const char *name;                 /* copied; by default, the function's */
    size_t copy;                      /* give the task a copy of this many bytes of `arg` */
    scope_cleanup_fn *destroy;        /* gets the argument exactly once, on every path */
    scope_cleanup_fn *destroy_result; /* gets the address of a result that no await took */
    struct scope_task **handle;       /* receives a handle, valid until the scope returns */
    bool daemon;                      /* cancelled once only daemons remain; takes no slot */
    bool no_wait;                     /* at the limit, return EBUSY, which is not recorded */
    bool wait_ready;                  /* return when the task calls scope_ready() or ends */
    bool dedicated;                   /* run on a new thread, joined when the task ends */
    int restarts;                     /* run again after a failure, this many times at most */
    int64_t backoff;                  /* the pause before a restart; doubles, up to 64 times */
    size_t stack_size;                /* of the dedicated thread */
    scope_failure_fn *on_failure;     /* SCOPE_SUPERVISE: replaces the scope's handler */
    void *on_failure_arg;
};
#define SCOPE_TASK(...) SCOPE_SIZED_(scope_task_options, __VA_ARGS__)

/* scope_go() with options, which may be NULL. */
int scope_spawn(struct scope *s, scope_fn *task, void *arg,
                const struct scope_task_options *options);
/* Lets the spawn that started the calling task with .wait_ready return. */
void scope_ready(void);

/* ---- Handles and futures: scope_await(3) ---- */

enum scope_task_state {
    SCOPE_TASK_QUEUED,
    SCOPE_TASK_RUNNING,
    SCOPE_TASK_SUCCEEDED,
    SCOPE_TASK_FAILED,
    SCOPE_TASK_CANCELLED
};

/* Waits for the task, cancellably, and returns its result. EDEADLK if you are in it. */
int scope_task_join(struct scope_task *task);
/* Cancels one task and the scopes in it; that is no failure of its scope. `reason` may be NULL. */
void scope_task_cancel(struct scope_task *task, const char *reason);
enum scope_task_state scope_task_state(const struct scope_task *task);
/* Gives up a handle before its scope returns, as a long-lived scope should. The task runs on. */
void scope_task_release(struct scope_task *task);

/* The type of a future `T`. Its member `task` is the handle. */
#define SCOPE_FUTURE(T)          \
    union {                      \
        struct scope_task *task; \
        __typeof__(T) *type_;    \
    }

/* scope_spawn() for `int task(struct scope *, void *arg, T *result)`; fills in `*future`. */
#define scope_async(s, future, fn, arg, options)                                        \
    scope_async_(SCOPE_SITE_(fn), s, &(future)->task, sizeof *(future)->type_,          \
                 (void (*)(void))SCOPE_TYPED_(                                          \
                     int (*)(struct scope *, void *, __typeof__((future)->type_)), fn), \
                 arg, options)
/* scope_task_join(), then copies the value to `*result`. Any task may await, any number of times.
 */
#define scope_await(future, result) \
    scope_await_((future).task, SCOPE_TYPED_(__typeof__(*(future).type_) *, result))

/* ---- Cancellation and waiting: scope_cancel(3) ---- */

/* Asks everything in and below `s` to stop, and returns. `reason` is copied and may be NULL. */
void scope_cancel(struct scope *s, const char *reason);
/* Cancels the scopes that have, or will have, this as their .interrupt. Async-signal-safe. */
void scope_interrupt_raise(struct scope_interrupt *interrupt);
bool scope_cancelled(void);
/* Why the calling task is cancelled, or NULL. Valid until the task ends. */
const struct scope_error *scope_cancel_cause(void);
int64_t scope_now(void);
/* The earliest deadline above the calling task, or SCOPE_FOREVER. */
int64_t scope_deadline(void);

/* Cancellable. */
int scope_sleep(int64_t nanoseconds);
/* Waits, cancellably, until poll(2) reports `events`, an error or a hang-up on `fd`. */
int scope_wait_fd(int fd, short events);
/* Gets a descriptor that turns readable when the calling task is cancelled. Only poll it. */
int scope_cancel_fd(int *fd);
/*
 * Has the cancelling thread call `callback`, which must be brief, when the calling task is
 * cancelled; calls it now if that has happened. Replaces the task's previous callback and waits if
 * that one is running. NULL only removes, as does the task's end.
 */
int scope_on_cancel(scope_cleanup_fn *callback, void *arg);

/* ---- Channels: scope_send(3) ---- */

/* The type of a bounded queue of `T`, for any number of senders and receivers. */
#define SCOPE_CHANNEL(T)                \
    union {                             \
        struct scope_channel *channel_; \
        __typeof__(T) *type_;           \
    }

/* `s` owns the channel. `destroy`, unless NULL, gets the address of each item left at its end. */
#define scope_channel_open(s, channel, capacity, destroy) \
    scope_channel_open_(s, &(channel)->channel_, sizeof *(channel)->type_, capacity, destroy)
/* Copies `*item` in, waiting for room, cancellably. EPIPE once the channel is closed. */
#define scope_send(channel, item) \
    scope_send_((channel).channel_, SCOPE_READABLE_(__typeof__(*(channel).type_), item))
/* Takes the oldest item, waiting cancellably. EPIPE once the channel is closed and empty. */
#define scope_receive(channel, item) \
    scope_receive_((channel).channel_, SCOPE_TYPED_(__typeof__(*(channel).type_) *, item))
#define scope_channel_close(channel) scope_channel_close_((channel).channel_)

/* ---- What the macros expand to. Names that end in an underscore are not for direct use. ---- */

/* A site is "file:line", a NUL, then the function's name. */
#define SCOPE_QUOTE_(text) #text
#define SCOPE_LINE_(line) SCOPE_QUOTE_(line)
#define SCOPE_SITE_(name) __FILE__ ":" SCOPE_LINE_(__LINE__) "\0" #name

#define scope_run(body, ...) scope_run_(SCOPE_SITE_(body), body, __VA_ARGS__)
#define scope_go(s, task, ...) scope_go_(SCOPE_SITE_(task), s, task, __VA_ARGS__)
#define scope_go_copy(s, task, ...) scope_go_copy_(SCOPE_SITE_(task), s, task, __VA_ARGS__)
#define scope_spawn(s, task, ...) scope_spawn_(SCOPE_SITE_(task), s, task, __VA_ARGS__)

struct scope_block {
    struct scope *scope;
    int *result;
    bool completed;
    unsigned char storage[1000];
};

int scope_run_(const char *site, scope_fn *body, void *arg, const struct scope_options *options);
struct scope_block *scope_block_open_(struct scope_block *block, int *result,
                                      const struct scope_options *options, const char *site);
void scope_block_close_(struct scope_block *block);
int scope_go_(const char *site, struct scope *s, scope_fn *task, void *arg);
int scope_go_copy_(const char *site, struct scope *s, scope_fn *task, const void *arg, size_t size);
int scope_spawn_(const char *site, struct scope *s, scope_fn *task, void *arg,
                 const struct scope_task_options *options);
int scope_async_(const char *site, struct scope *s, struct scope_task **handle, size_t result_size,
                 void (*task)(void), void *arg, const struct scope_task_options *options);
int scope_await_(struct scope_task *task, void *result);
int scope_channel_open_(struct scope *s, struct scope_channel **channel, size_t item_size,
                        size_t capacity, scope_cleanup_fn *destroy);
int scope_send_(struct scope_channel *channel, const void *item);
int scope_receive_(struct scope_channel *channel, void *item);
void scope_channel_close_(struct scope_channel *channel);

#pragma GCC visibility pop

/* clang-format off */
#ifdef __cplusplus
}
extern "C++" {
template <typename T> T scope_typed_(T value) { return value; }
template <typename T> const T *scope_address_(const T &temporary) { return &temporary; }
}
#define SCOPE_TYPED_(T, value) scope_typed_<T>(value)
#define SCOPE_READABLE_(T, pointer) scope_typed_<T const *>(pointer)
#define SCOPE_SIZED_(type, ...)                                            \
    scope_address_([&] {                                                   \
        _Pragma("GCC diagnostic push")                                     \
        _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") \
        return type{.size = sizeof(type), __VA_ARGS__};                    \
        _Pragma("GCC diagnostic pop")                                      \
    }())
#else
#define SCOPE_TYPED_(T, value) _Generic((value), T: (value))
#define SCOPE_READABLE_(T, pointer) ((void)sizeof _Generic(*(pointer), T: 0), (pointer))
#define SCOPE_SIZED_(type, ...) (&(const struct type){.size = sizeof(struct type), __VA_ARGS__})
#endif
/* clang-format on */

#endif
