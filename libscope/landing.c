/*
 * The compiler's own setjmp stores three words, where the C library's costs a sixth of a small
 * task. But ThreadSanitizer must see every jump, and clang has the builtin only for some
 * processors.
 */
#include "landing.h"

#include <setjmp.h>

#define CALL_WITH_LANDING(buffer, set_jump) \
    void *outer = task->recover;            \
    if (set_jump(buffer)) {                 \
        task->recover = outer;              \
        return SCOPE_EPANIC;                \
    }                                       \
    task->recover = (buffer);               \
    int code = fn(task->scope, arg);        \
    task->recover = outer;                  \
    return code

#if defined __x86_64__ && !defined __SANITIZE_THREAD__
#define HAVE_QUICK_JUMP
#endif

static int call_with_setjmp(struct task *task, scope_fn *fn, void *arg)
{
    jmp_buf buffer;
    CALL_WITH_LANDING(buffer, _setjmp);
}

int task_call(struct task *task, scope_fn *fn, void *arg)
{
#ifdef HAVE_QUICK_JUMP
    if (likely(!__tsan_acquire)) {
        void *buffer[5];
        CALL_WITH_LANDING(buffer, __builtin_setjmp);
    }
#endif
    return call_with_setjmp(task, fn, arg);
}

void task_land(const struct task *task)
{
#ifdef HAVE_QUICK_JUMP
    if (!__tsan_acquire)
        __builtin_longjmp(task->recover, 1);
#endif
    _longjmp(task->recover, 1);
}
