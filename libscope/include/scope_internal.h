/*
 * What the macros of scope.h expand to, and the calls that only scope.hpp makes. Include scope.h,
 * which includes this. Names that end in an underscore are not for direct use.
 */
#ifndef SCOPE_INTERNAL_H
#define SCOPE_INTERNAL_H

#ifndef SCOPE_H
#error "include <scope.h> instead"
#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* A site is "file:line", a NUL, then the function's name. */
#define SCOPE_QUOTE_(text) #text
#define SCOPE_LINE_(line) SCOPE_QUOTE_(line)
#define SCOPE_SITE_(name) __FILE__ ":" SCOPE_LINE_(__LINE__) "\0" #name

#define scope_run(body, ...) scope_run_(SCOPE_SITE_(body), body, __VA_ARGS__)
#define scope_nest(body, ...) scope_nest_(SCOPE_SITE_(body), body, __VA_ARGS__)
#define scope_go(s, task, ...) scope_go_(SCOPE_SITE_(task), s, task, __VA_ARGS__)
#define scope_go_copy(s, task, ...) scope_go_copy_(SCOPE_SITE_(task), s, task, __VA_ARGS__)
#define scope_spawn(s, task, ...) scope_spawn_(SCOPE_SITE_(task), s, task, __VA_ARGS__)
#define scope_for(count, body, ...) scope_for_(SCOPE_SITE_(body), count, body, __VA_ARGS__)
#define scope_exec(...) scope_exec_(SCOPE_SITE_(scope_exec), __VA_ARGS__)
#define scope_capture(...) scope_capture_(SCOPE_SITE_(scope_capture), __VA_ARGS__)

#define SCOPE_JOIN_(left, right) left##right
#define SCOPE_LOCAL_(number) SCOPE_JOIN_(scope_local_, number)
#define SCOPE_CALL_(...) SCOPE_CALL_IN_(SCOPE_LOCAL_(__COUNTER__), __VA_ARGS__)
#define SCOPE_CALL_IN_(call, name, timeout, shield, ...)                       \
    __extension__({                                                            \
        struct scope_call_ call __attribute__((cleanup(scope_call_abandon_))); \
        scope_call_begin_(&call, timeout, shield, SCOPE_SITE_(name))           \
            ? call.result                                                      \
            : scope_call_end_(&call, (__VA_ARGS__));                           \
    })

enum { SCOPE_NEVER_, SCOPE_SEND_, SCOPE_RECEIVE_, SCOPE_AWAIT_, SCOPE_FD_, SCOPE_SHUTDOWN_ };

struct scope_block {
    struct scope *scope;
    int *result;
    bool completed;
    unsigned char storage[1000];
};

struct scope_call_ {
    struct scope_block block;
    int result;
};

int scope_run_(const char *site, scope_fn *body, void *arg, const struct scope_options *options)
    __attribute__((warn_unused_result));
int scope_nest_(const char *site, scope_fn *body, void *arg, const struct scope_options *options);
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
int scope_try_send_(struct scope_channel *channel, const void *item);
int scope_try_receive_(struct scope_channel *channel, void *item);
void scope_channel_close_(struct scope_channel *channel);
int scope_call_begin_(struct scope_call_ *call, int64_t timeout, bool shield, const char *site);
int scope_call_end_(struct scope_call_ *call, int code);
void scope_call_abandon_(struct scope_call_ *call);
int scope_for_(const char *site, size_t count, scope_range_fn *body, void *arg,
               const struct scope_options *options) __attribute__((warn_unused_result));
int scope_exec_(const char *site, struct scope *s, struct scope_process **process,
                const char *const *argv, const struct scope_exec_options *options);
int scope_capture_(const char *site, const char *const *argv, const struct scope_buffer *input,
                   struct scope_buffer *output, const struct scope_exec_options *options)
    __attribute__((warn_unused_result));

/* For scope.hpp: an error can carry an exception, and can be made the last error again. */
int scope_fail_carrying_(int code, const char *message, void *payload, scope_cleanup_fn *destroy);
void *scope_error_payload_(const struct scope_error *error);
int scope_fail_again_(const struct scope_error *error);

/*
 * Also for scope.hpp: closes a group that an exception is leaving. If that is a cancellation which
 * hides the group's result, scope_error_current_() of its details gives the result from then on.
 */
void scope_block_unwind_(struct scope_block *block);
const struct scope_error *scope_error_current_(const struct scope_error *error);
/* Says that an exception stands for the last error, unlike one that was only passed up. */
void scope_error_thrown_(void);

/* Also for scope.hpp: an adopted handle outlives its scope, and lasts until it is dropped. */
void scope_task_adopt_(struct scope_task *task);
void scope_task_drop_(struct scope_task *task);

/* Also for scope.hpp: the site of a lambda. It is never NULL, and never freed. */
struct scope_site_ {
    const char *file, *text;
    int line;
};
const struct scope_site_ *scope_site_find_(const char *file, int line);

#pragma GCC visibility pop

/* clang-format off */
#ifdef __cplusplus
}
extern "C++" {
template <typename T> T scope_typed_(T value) { return value; }
template <typename T> const T *scope_address_(const T &temporary) { return &temporary; }
template <typename T> struct scope_bytes_ {
    static_assert(__is_trivially_copyable(T),
                  "libscope copies this value as bytes, which its type forbids: pass a pointer");
    typedef T type;
};
template <> struct scope_bytes_<void> { typedef void type; };
template <typename T, size_t = sizeof(T)> /* an incomplete type is just bytes */
int scope_go_copy_(const char *site, struct scope *s, scope_fn *task, const T *arg, size_t size)
{
    typedef typename scope_bytes_<T>::type bytes;
    return scope_go_copy_(site, s, task, (const void *)static_cast<const bytes *>(arg), size);
}
/* Options are values, so this cannot be checked when it is compiled. */
template <typename T> void *scope_argument_(T *arg, const struct scope_task_options *options)
{
    if (!__is_trivially_copyable(T) && options && options->copy)
        scope_panic(".copy copies the argument as bytes, which its type forbids: pass a pointer");
    return arg;
}
template <typename T, size_t = sizeof(T)>
int scope_spawn_(const char *site, struct scope *s, scope_fn *task, T *arg,
                 const struct scope_task_options *options)
{
    return scope_spawn_(site, s, task, scope_argument_(arg, options), options);
}
template <typename T, size_t = sizeof(T)>
int scope_async_(const char *site, struct scope *s, struct scope_task **handle, size_t result_size,
                 void (*task)(void), T *arg, const struct scope_task_options *options)
{
    return scope_async_(site, s, handle, result_size, task, scope_argument_(arg, options), options);
}
}
#define SCOPE_BYTES_(T) typename scope_bytes_<__typeof__(T)>::type
#define SCOPE_CASE_(...) (scope_case{__VA_ARGS__})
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
#define SCOPE_BYTES_(T) __typeof__(T)
#define SCOPE_CASE_(...) ((struct scope_case){__VA_ARGS__})
#define SCOPE_TYPED_(T, value) _Generic((value), T: (value))
#define SCOPE_READABLE_(T, pointer) ((void)sizeof _Generic(*(pointer), T: 0), (pointer))
#define SCOPE_SIZED_(type, ...) (&(const struct type){.size = sizeof(struct type), __VA_ARGS__})
#endif
/* clang-format on */

#endif
