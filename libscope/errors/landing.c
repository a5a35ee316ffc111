/*
 * The compiler's own setjmp stores three words, where the C library's costs a sixth of a small
 * task. But ThreadSanitizer must see every jump, and clang has the builtin only for some
 * processors.
 */
#include "errors/landing.h"

#include <setjmp.h>

#define CALL_WITH_LANDING(buffer, set_jump) \
    void *outer = context->recover;         \
    if (set_jump(buffer)) {                 \
        context->recover = outer;           \
        return SCOPE_EPANIC;                \
    }                                       \
    context->recover = (buffer);            \
    int code = fn(s, arg);                  \
    context->recover = outer;               \
    return code

#if defined ARCH_HAS_BUILTIN_SETJMP && !defined __SANITIZE_THREAD__
#define HAVE_QUICK_JUMP
#endif

static int call_with_setjmp(struct scope *s, void *arg, scope_fn *fn, struct error_context *context)
{
    jmp_buf buffer;
    CALL_WITH_LANDING(buffer, _setjmp);
}

int scope__landing_call(struct scope *s, void *arg, scope_fn *fn, struct error_context *context)
{
#ifdef HAVE_QUICK_JUMP
    if (likely(!__tsan_acquire)) {
        void *buffer[5];
        CALL_WITH_LANDING(buffer, __builtin_setjmp);
    }
#endif
    return call_with_setjmp(s, arg, fn, context);
}

void scope__landing_jump(const struct error_context *context)
{
#ifdef HAVE_QUICK_JUMP
    if (!__tsan_acquire)
        __builtin_longjmp(context->recover, 1);
#endif
    _longjmp(context->recover, 1);
}
