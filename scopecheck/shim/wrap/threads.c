#include "shim/wrap/threads.h"

#include "shim/client/client.h"
#include "shim/ledger/context.h"
#include "shim/ledger/ledger.h"
#include "shim/ledger/self.h"
#include "shim/python/caller.h"
#include "shim/python/shutdown.h"
#include "shim/sys/clocks.h"
#include "shim/sys/next.h"
#include "shim/sys/valgrind.h"
#include "shim/wrap/foreign.h"
#include "shim/wrap/interrupt.h"
#include "shim/wrap/process.h"
#include "shim_cpu.h"

enum {
    LINGER_LOOKS = 8,
    LINGER_NANOSECONDS = 20000,
    MILLISECOND = 1000000,
};

static atomic_bool threaded;
static pthread_key_t finish_key;
static atomic_bool have_finish_key;

/* A detached thread takes a moment to go after its routine has ended. */
bool other_threads_remain(void)
{
    KEEP_ERRNO;
    for (int looks = 0; other_threads_exist(); looks++) {
        if (!threaded || looks == LINGER_LOOKS)
            return true;
        kernel(SYS_nanosleep, &(struct timespec){.tv_nsec = LINGER_NANOSECONDS}, NULL);
    }
    return false;
}

void other_threads_await(long milliseconds)
{
    if (!milliseconds)
        return;
    uint64_t deadline = clock_read(CLOCK_MONOTONIC) + (uint64_t)milliseconds * MILLISECOND;
    while (other_threads_exist() && clock_read(CLOCK_MONOTONIC) < deadline)
        kernel(SYS_nanosleep, &(struct timespec){.tv_nsec = MILLISECOND}, NULL);
}

void threads_reset(void)
{
    self_reset();
    threaded = false;
}

static void on_thread_end(void *record)
{
    record_finish(record);
}

/* Only the first thread of a process gets here, unless others bypassed the shim. */
static void before_first_thread(void)
{
    KEEP_ERRNO;
    uint64_t blocked = block_signals();
    if (!atomic_exchange(&threaded, true)) {
        if (!have_finish_key)
            have_finish_key = pthread_key_create(&finish_key, on_thread_end) == 0;
        stacks_measure();
        client_notify(NOTICE_THREADED, 0, NULL);
        interrupt_watch();
    }
    restore_signals(blocked);
}

/* A coroutine's stack may be an array in a frame of the thread's own, with a guard page above. */
EXPORT int mprotect(void *address, size_t size, int protection)
{
    if (!(protection & PROT_READ) && !libc_is_foreign() &&
        (self_stack_above((uintptr_t)address) || self_stack_above((uintptr_t)address + size - 1)))
        self.stack_has_holes = true;
    return next()->mprotect(address, size, protection);
}

static void read_attributes(struct ledger_thread *thread, const pthread_attr_t *attributes)
{
    pthread_attr_t defaults;
    if (!attributes) {
        pthread_attr_init(&defaults);
        attributes = &defaults;
    }
    int detach_state = PTHREAD_CREATE_JOINABLE;
    size_t stack_bytes = 0;
    pthread_attr_getdetachstate(attributes, &detach_state);
    pthread_attr_getstacksize(attributes, &stack_bytes);
    thread->flags |= detach_state == PTHREAD_CREATE_DETACHED ? LEDGER_DETACHED : 0;
    thread->stack_bytes = stack_bytes;
}

/* LeakSanitizer knows the argument that we gave the C library, and does not look in our memory. So
 * until the thread has picked up the program's argument, it is told where that is. */
__attribute__((weak)) void __lsan_register_root_region(const void *start, size_t size);
__attribute__((weak)) void __lsan_unregister_root_region(const void *start, size_t size);

static void show_argument(const struct record *record, bool shown)
{
    if (!__lsan_register_root_region || !__lsan_unregister_root_region)
        return;
    KEEP_ERRNO;
    uint64_t blocked = block_signals(); /* it takes a lock */
    (shown ? __lsan_register_root_region : __lsan_unregister_root_region)(
        &record->thread.argument, sizeof record->thread.argument);
    restore_signals(blocked);
}

static struct python_caller find_python_caller(const void *routine)
{
    const struct interpreter *interpreter = interpreter_find(routine);
    if (!interpreter)
        return (struct python_caller){0};
    struct python_caller caller = python_caller_note(interpreter);
    if (caller.known)
        python_shutdown_watch(interpreter);
    return caller;
}

/* Copies the stack and leaves unwinding to the analyser, which needs only the few that it reports.
 * Not inlined, so that the registers are saved and the stack copied in the same frame. */
__attribute__((noinline)) static struct record *
record_creation(pthread_t *handle, const pthread_attr_t *attributes, void *routine, void *argument)
{
    if (libc_is_foreign()) {
        foreign_note_thread();
        return NULL;
    }
    process_adopt();
    if (!atomic_load_explicit(&threaded, memory_order_acquire))
        before_first_thread();

    const struct python_caller python = find_python_caller(routine);
    struct cpu_saved registers;
    cpu_save(&registers);
    size_t live = self_stack_above(registers.sp);
    /* A large buffer would hide its function's callers. More room is worth it if they all fit. */
    const bool fits = live && live + python.note_size < RECORD_MAX_COPY;
    const size_t room = (fits ? RECORD_MAX_COPY : RECORD_USUAL_COPY) - python.note_size;
    size_t size = live && live < room ? live : room;
    struct record *record = record_new(size + python.note_size, context_region());
    if (!record) {
        python_caller_finish(&python, NULL);
        return NULL;
    }

    struct ledger_thread *thread = &record->thread;
    /* Other threads may be writing to this stack, and Valgrind would call our reading a race. */
    if (live && !self.stack_has_holes && !valgrind_is_running()) {
        cpu_copy(record->copy, (void *)registers.sp, size);
    } else {
        KEEP_ERRNO;
        size = copy_if_mapped(record->copy, registers.sp, size);
    }
    thread->registers = registers;
    thread->copy_size = size;
    thread->flags = size == room ? LEDGER_STACK_CUT : 0;
    if (python.note_size) {
        python_caller_finish(&python, record->copy + size);
        thread->flags |= LEDGER_PYTHON_STACK;
    }
    thread->flags |= context_is_pooling() ? LEDGER_POOLED : 0;
    self.first = self.first || (!self.record && own_tid() == scopecheck_ledger.pid);
    thread->creator = self.record ? self.record->thread.number : self.first;
    record_set_creator(record, self.record);
    thread->routine = (uintptr_t)routine;
    thread->argument = (uintptr_t)argument;
    show_argument(record, true);
    read_attributes(thread, attributes);
    valgrind_ignore_races(handle, sizeof *handle); /* the new thread may be the one to fill it in */
    record->handle_place = handle;
    __atomic_store_n(&thread->state, LEDGER_STARTING, __ATOMIC_RELEASE);
    return record;
}

/* Returns the argument, which from then on only the thread's own registers and stack keep alive. */
static void *enter_thread(struct record *record, void *frame)
{
    struct ledger_thread *thread = &record->thread;
    pthread_t handle = pthread_self();
    self.record = record;
    thread->tid = tid_of(handle);
    record_publish(record, thread->number, handle);
    self.stack = (struct extent){stack_of(record).start, (uintptr_t)frame};
    /* A key's destructor also runs on pthread_exit and cancellation, and needs no frame of ours. */
    if (have_finish_key)
        pthread_setspecific(finish_key, record);
    void *argument = (void *)__atomic_load_n(&thread->argument, __ATOMIC_ACQUIRE);
    __atomic_store_n(&thread->state, LEDGER_RUNNING, __ATOMIC_RELEASE);
    show_argument(record, false);
    python_shutdown_note_start((void *)thread->routine, argument);
    return argument;
}

static void *start_pthread(void *record)
{
    void *(*routine)(void *) = (void *(*)(void *))((struct record *)record)->thread.routine;
    return routine(enter_thread(record, __builtin_dwarf_cfa()));
}

static int start_thrd(void *record)
{
    thrd_start_t routine = (thrd_start_t)((struct record *)record)->thread.routine;
    return routine(enter_thread(record, __builtin_dwarf_cfa()));
}

static int conclude_creation(int result, struct record *record, uint64_t number, pthread_t handle)
{
    if (result == 0) {
        record_publish(record, number, handle);
    } else {
        show_argument(record, false);
        record_discard(record);
    }
    return result;
}

EXPORT int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument)
{
    struct record *record = record_creation(handle, attributes, (void *)routine, argument);
    if (!record)
        return next()->pthread_create(handle, attributes, routine, argument);
    uint64_t number = record->thread.number;
    pthread_t created = 0;
    int result = next()->pthread_create(&created, attributes, start_pthread, record);
    return conclude_creation(result, record, number, created);
}

_Static_assert(thrd_success == 0, "C11 and POSIX results are tested alike");

EXPORT int thrd_create(thrd_t *handle, thrd_start_t routine, void *argument)
{
    struct record *record = record_creation(handle, NULL, (void *)routine, argument);
    if (!record)
        return next()->thrd_create(handle, routine, argument);
    uint64_t number = record->thread.number;
    thrd_t created = 0;
    int result = next()->thrd_create(&created, start_thrd, record);
    return conclude_creation(result, record, number, created);
}

EXPORT void pthread_exit(void *result)
{
    python_shutdown_note_exit(self.record, __builtin_return_address(0));
    next()->pthread_exit(result);
    __builtin_unreachable();
}

/* The record is found first: once the real call returns, the handle may be another thread's. */
#define RELEASING(how, name, handle, ...)               \
    struct record *record = record_find(handle);        \
    int status = next()->name((handle), ##__VA_ARGS__); \
    if (status == 0)                                    \
        record_release(record, (how));                  \
    return status

EXPORT int pthread_join(pthread_t handle, void **result)
{
    RELEASING(LEDGER_JOINED, pthread_join, handle, result);
}

EXPORT int pthread_tryjoin_np(pthread_t handle, void **result)
{
    RELEASING(LEDGER_JOINED, pthread_tryjoin_np, handle, result);
}

EXPORT int pthread_timedjoin_np(pthread_t handle, void **result, const struct timespec *deadline)
{
    RELEASING(LEDGER_JOINED, pthread_timedjoin_np, handle, result, deadline);
}

EXPORT int pthread_clockjoin_np(pthread_t handle, void **result, clockid_t clock,
                                const struct timespec *deadline)
{
    RELEASING(LEDGER_JOINED, pthread_clockjoin_np, handle, result, clock, deadline);
}

EXPORT int thrd_join(thrd_t handle, int *result)
{
    RELEASING(LEDGER_JOINED, thrd_join, handle, result);
}

EXPORT int pthread_detach(pthread_t handle)
{
    RELEASING(LEDGER_DETACHED, pthread_detach, handle);
}

EXPORT int thrd_detach(thrd_t handle)
{
    RELEASING(LEDGER_DETACHED, thrd_detach, handle);
}
