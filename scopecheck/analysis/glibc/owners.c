#include "analysis/glibc/owners.h"

#include "target/futex.h"

#include <pthread.h>
#include <string.h>

/* The public headers give the layouts of locks, but not these. Both are the same in every version
 * that glibc_layouts has. */
enum {
    MUTEX_CONTENDED = 2,
    MUTEX_ROBUST = 16,
    MUTEX_INHERITS_PRIORITY = 32,
    MUTEX_KIND_BITS = 0x3ff,
    RWLOCK_WRITE_PHASE = 1,
    RWLOCK_WRITE_LOCKED = 2,
    RWLOCK_READERS_WAITING = 4,
    LARGEST_ONCE_FRAME = 512,
    RELOCK_DEPTH = 2, /* the frames below a condition's wait while it takes its mutex back */
};

static void set_owner(const struct process *process, struct wait *wait, pid_t tid)
{
    if (tid <= 0)
        return;
    struct subject *live = subject_by_inner_tid(process, tid);
    /* The forking thread lives on in the child under a new id, and can still unlock. */
    bool may_be_forker = records_may_be_forker(&process->records, process->snapshot, tid);
    if (live && !(may_be_forker && process->records.current && process->snapshot->inner_pid == 1))
        wait->owner = live;
    else if (!may_be_forker)
        wait->lost_owner = tid;
}

static void read_mutex(const struct process *process, struct subject *subject)
{
    const struct thread *thread = &subject->thread;
    struct __pthread_mutex_s mutex;
    if (!memory_peek(process->snapshot->memory, futex_address(thread), &mutex, sizeof mutex) ||
        mutex.__kind & ~MUTEX_KIND_BITS)
        return;

    /* The kernel hands these two kinds on when their owner dies, so only a live one matters. */
    if (mutex.__kind & (MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY)) {
        struct subject *owner = subject_by_inner_tid(process, mutex.__lock & FUTEX_TID_MASK);
        /* A waiter that has just been handed the lock appears to own it. */
        if (futex_command(thread) != FUTEX_WAIT_BITSET && owner != subject) {
            subject->wait.kind = WAIT_MUTEX;
            subject->wait.owner = owner;
        }
    } else if (futex_command(thread) == FUTEX_WAIT && futex_expected(thread) == MUTEX_CONTENDED &&
               mutex.__lock == MUTEX_CONTENDED) {
        subject->wait.kind = WAIT_MUTEX;
        if (mutex.__nusers) /* which counts the owner, if this is a mutex as we know them */
            set_owner(process, &subject->wait, mutex.__owner);
    }
}

/* A thread sleeps on one of three words, told apart by alignment and by the value it expects. */
static void read_rwlock(const struct process *process, struct subject *subject)
{
    struct __pthread_rwlock_arch_t lock;
    struct wait *wait = &subject->wait;
    if (wait->address % sizeof(uint64_t))
        wait->object -= offsetof(__typeof__(lock), __writers_futex);
    else if (futex_expected(&subject->thread) < RWLOCK_READERS_WAITING)
        wait->object -= offsetof(__typeof__(lock), __wrphase_futex);
    wait->kind = WAIT_RWLOCK;

    const unsigned written = RWLOCK_WRITE_PHASE | RWLOCK_WRITE_LOCKED;
    if (memory_peek(process->snapshot->memory, wait->object, &lock, sizeof lock) &&
        (lock.__readers & written) == written)
        set_owner(process, wait, lock.__cur_writer);
}

static bool frame_holds(const struct process *process, const struct call *frame, uint64_t value)
{
    uint64_t end = MIN(frame[1].sp, frame->sp + LARGEST_ONCE_FRAME);
    for (uint64_t slot = frame->sp; slot < end; slot += sizeof slot)
        if (memory_u64(process->snapshot->memory, slot) == value)
            return true;
    return false;
}

/* The control word names no owner. But the thread that runs the initialiser is in the same function
 * as the waiter, and has the word's address in that frame, for its cancellation handler. */
static void find_initialiser(const struct process *process, struct subject *waiter)
{
    uint64_t function = unwind_function_start(process->unwinder, waiter->trace.calls[0].pc);
    struct subject *initialiser = NULL;
    size_t matches = 0;
    waiter->wait.kind = WAIT_ONCE;
    FOR_EACH (struct subject, subject, process->subjects)
        for (size_t i = 1; i + 1 < subject->trace.count; i++) {
            const struct call *frame = &subject->trace.calls[i];
            if (is_runtime_code(process, frame->pc) &&
                unwind_function_start(process->unwinder, frame->pc) == function &&
                frame_holds(process, frame, waiter->wait.address)) {
                initialiser = subject;
                matches++;
            }
        }
    waiter->wait.owner = function && matches == 1 ? initialiser : NULL;
}

void owners_find(const struct process *process, struct subject *subject, const char *primitive,
                 size_t depth)
{
    const struct descriptor *descriptor =
        glibc_joined(&process->glibc, subject->wait.address, futex_expected(&subject->thread));
    struct subject *joined =
        descriptor ? subject_by_descriptor(process, descriptor->address) : NULL;
    if (joined && !joined->finished) {
        subject->wait.kind = WAIT_JOIN;
        subject->wait.owner = joined;
    } else if (!primitive || !process->glibc.layout) {
        return;
    } else if (g_str_has_prefix(primitive, "pthread_mutex_")) {
        read_mutex(process, subject);
    } else if (g_str_has_prefix(primitive, "pthread_cond_")) {
        /* It sleeps on the condition with FUTEX_WAIT_BITSET. A plain wait is for the mutex; or,
         * with fewer frames, for the condition's inner lock, which can look just like one. */
        if (g_str_has_suffix(primitive, "wait") && depth >= RELOCK_DEPTH &&
            futex_command(&subject->thread) != FUTEX_WAIT_BITSET)
            read_mutex(process, subject);
    } else if (g_str_has_prefix(primitive, "pthread_rwlock_")) {
        read_rwlock(process, subject);
    } else if (strcmp(primitive, "pthread_once") == 0) {
        find_initialiser(process, subject);
    }
}
