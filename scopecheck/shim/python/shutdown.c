#include "shim/python/shutdown.h"

#include "shim/client/client.h"
#include "shim/ledger/ledger.h"
#include "shim/ledger/self.h"
#include "shim/sys/libc.h"

#include <limits.h>
#include <linux/futex.h>

/* Python has no callback for that moment. But the next thing that it does is to free the other
 * threads' states, and it lets anyone wrap the `free` of its raw allocator. */
enum { RAW_DOMAIN, MEMORY_DOMAIN, OBJECT_DOMAIN };

enum phase { IDLE, WATCHING, CHECKING };

static atomic_int phase;
static void (*real_free)(void *context, void *block);

/* What Python has started this thread to run, until the thread frees it; or NULL. */
static THREAD_LOCAL const void *own_job;

static bool is_shutting_it_down(const struct cpython *python)
{
    uint64_t state = cpython_word(python, python->runtime + python->at.runtime_finalizing);
    return cpython_word(python, state + python->at.thread_id) == pthread_self();
}

static bool is_interpreters(const struct interpreter *interpreter, const void *code)
{
    return module_holding(code) == interpreter->module;
}

static void check_threads(void)
{
    KEEP_ERRNO;
    struct reply reply;
    phase = CHECKING;
    /* The functions of --scope must be looked for before Python frees them. */
    if (ledger_is_ours() && (records_outstanding() || client_wants_modules()))
        client_request(REQUEST_SHUTDOWN, 0, &reply);
    phase = IDLE;
    kernel(SYS_futex, &phase, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* Keeps a thread that the shutdown has stopped until the check, which then sees its frames. */
static void hold_thread(void)
{
    KEEP_ERRNO;
    uint64_t blocked = block_signals();
    /* The check never begins if the program has replaced the allocator, and us with it. */
    const struct timespec patience = {.tv_sec = 1};
    kernel(SYS_futex, &phase, FUTEX_WAIT_PRIVATE, WATCHING, &patience);
    while (phase == CHECKING)
        kernel(SYS_futex, &phase, FUTEX_WAIT_PRIVATE, CHECKING, &patience);
    restore_signals(blocked);
}

/* A thread frees its job when it has run it, which takes the GIL. So one that does during the
 * shutdown is giving up before it has begun. It has no frames, and the check will not count it. */
static void follow_job(const void *block, bool shutting_down)
{
    if (!block || block != own_job)
        return;
    own_job = NULL;
    if (shutting_down && self.record)
        record_cut_short(self.record);
}

static void watchful_free(void *context, void *block)
{
    const struct interpreter *interpreter = interpreter_known();
    bool shutting_down = interpreter && cpython_is_finalizing(&interpreter->direct);
    follow_job(block, shutting_down);
    if (shutting_down && phase != IDLE) {
        if (is_shutting_it_down(&interpreter->direct))
            check_threads();
        else
            hold_thread(); /* from 3.14, it may be freeing its own state */
    }
    real_free(context, block);
}

/* Returns whether it has changed the allocator. A program may start Python again. Our wrapper is
 * then still in place, perhaps under another, unless Python has put the original back. To wrap one
 * that calls ours would make a loop. */
static bool wrap(struct python_allocator *allocator)
{
    if (real_free && allocator->free != real_free)
        return false;
    real_free = allocator->free;
    __atomic_store_n(&allocator->free, watchful_free, __ATOMIC_RELEASE);
    return true;
}

/* The allocator that tracemalloc passes its calls to and will put back when it stops, or NULL. It
 * keeps the three that it has replaced side by side, and gives each of its hooks one as context. */
static struct python_allocator *saved_by_tracemalloc(const struct interpreter *interpreter,
                                                     const struct python_allocator *raw)
{
    struct python_allocator memory, objects, *saved = raw->context;
    interpreter->get_allocator(MEMORY_DOMAIN, &memory);
    interpreter->get_allocator(OBJECT_DOMAIN, &objects);
    bool is_tracemalloc = saved && memory.context == saved - 1 && objects.context == saved + 1 &&
                          is_interpreters(interpreter, (void *)raw->free);
    return is_tracemalloc ? saved : NULL;
}

void python_shutdown_watch(const struct interpreter *interpreter)
{
    int idle = IDLE;
    if (phase != IDLE || !atomic_compare_exchange_strong(&phase, &idle, WATCHING))
        return;
    struct python_allocator allocator;
    interpreter->get_allocator(RAW_DOMAIN, &allocator);
    struct python_allocator *saved = saved_by_tracemalloc(interpreter, &allocator);
    if (saved)
        wrap(saved);
    else if (wrap(&allocator))
        interpreter->set_allocator(RAW_DOMAIN, &allocator);
}

void python_shutdown_note_start(const void *routine, const void *argument)
{
    /* Python's one routine takes a function and its job. A program that has the interpreter linked
     * in has routines of its own too, whose arguments need not be pointers. */
    static const void *_Atomic pythons_routine;
    struct {
        const void *function, *job;
    } start;
    const struct interpreter *interpreter = interpreter_known();
    bool known = routine == pythons_routine;
    if (!interpreter || !(known || is_interpreters(interpreter, routine)) ||
        !cpython_read(known ? &interpreter->direct : &interpreter->careful, (uintptr_t)argument,
                      &start, sizeof start) ||
        !(known || is_interpreters(interpreter, start.function)))
        return;
    pythons_routine = routine;
    own_job = start.job;
}

/* A thread that has done its job calls pthread_exit too, and may be slow to get there. But it is
 * then only three small frames from the start of its stack. */
static bool is_amid_job(void)
{
    enum { LEAST_DEPTH = 512 };
    return self_stack_above((uintptr_t)__builtin_frame_address(0)) >= LEAST_DEPTH;
}

void python_shutdown_note_exit(struct record *record, const void *caller)
{
    if (record && interpreter_is_unknown_and_over(caller) && is_amid_job())
        record_cut_short(record);
    const struct interpreter *interpreter = interpreter_known();
    if (!interpreter || !cpython_is_finalizing(&interpreter->direct))
        return;
    /* The check counts only threads that are in Python code, and this one may be in a builtin. */
    if (record && (own_job || record->thread.flags & LEDGER_PYTHON_STACK) &&
        is_interpreters(interpreter, caller))
        record_cut_short(record);
    if (phase != IDLE)
        hold_thread();
}
