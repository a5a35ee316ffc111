#include "analysis/glibc/locks.h"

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

static void set_owner(const struct thread_table *threads, struct lock *lock, pid_t tid)
{
    if (tid <= 0)
        return;
    const struct thread_entry *live = thread_table_by_inner_tid(threads, tid);
    /* The forking thread lives on in the child under a new id, and can still unlock. */
    bool may_be_forker = ledger_reader_may_be_forker(&threads->ledger, threads->snapshot, tid);
    if (live && !(may_be_forker && threads->ledger.current && threads->snapshot->inner_pid == 1))
        lock->owner = live;
    else if (!may_be_forker)
        lock->lost_owner = tid;
}

static void read_mutex(const struct thread_table *threads, const struct thread_entry *waiter,
                       struct lock *lock)
{
    const struct thread *thread = &waiter->kernel;
    struct __pthread_mutex_s mutex;
    if (!memory_peek(threads->snapshot->memory, futex_address(thread), &mutex, sizeof mutex) ||
        mutex.__kind & ~MUTEX_KIND_BITS)
        return;

    /* The kernel hands these two kinds on when their owner dies, so only a live one matters. */
    if (mutex.__kind & (MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY)) {
        const struct thread_entry *owner =
            thread_table_by_inner_tid(threads, mutex.__lock & FUTEX_TID_MASK);
        /* A waiter that has just been handed the lock appears to own it. */
        if (futex_command(thread) != FUTEX_WAIT_BITSET && owner != waiter) {
            lock->kind = LOCK_MUTEX;
            lock->owner = owner;
        }
    } else if (futex_command(thread) == FUTEX_WAIT && futex_expected(thread) == MUTEX_CONTENDED &&
               mutex.__lock == MUTEX_CONTENDED) {
        lock->kind = LOCK_MUTEX;
        if (mutex.__nusers) /* which counts the owner, if this is a mutex as we know them */
            set_owner(threads, lock, mutex.__owner);
    }
}

/* A thread sleeps on one of three words, told apart by alignment and by the value it expects. */
static void read_rwlock(const struct thread_table *threads, const struct thread_entry *waiter,
                        struct lock *lock)
{
    struct __pthread_rwlock_arch_t fields;
    if (lock->address % sizeof(uint64_t))
        lock->address -= offsetof(__typeof__(fields), __writers_futex);
    else if (futex_expected(&waiter->kernel) < RWLOCK_READERS_WAITING)
        lock->address -= offsetof(__typeof__(fields), __wrphase_futex);
    lock->kind = LOCK_RWLOCK;

    const unsigned written = RWLOCK_WRITE_PHASE | RWLOCK_WRITE_LOCKED;
    if (memory_peek(threads->snapshot->memory, lock->address, &fields, sizeof fields) &&
        (fields.__readers & written) == written)
        set_owner(threads, lock, fields.__cur_writer);
}

static bool frame_holds(const struct thread_table *threads, const struct call *frame,
                        uint64_t value)
{
    uint64_t end = MIN(frame[1].sp, frame->sp + LARGEST_ONCE_FRAME);
    for (uint64_t slot = frame->sp; slot < end; slot += sizeof slot)
        if (memory_u64(threads->snapshot->memory, slot) == value)
            return true;
    return false;
}

/* The control word names no owner. But the thread that runs the initialiser is in the same function
 * as the waiter, and has the word's address in that frame, for its cancellation handler. */
static void find_initialiser(const struct thread_table *threads, const struct thread_entry *waiter,
                             struct lock *lock)
{
    uint64_t function = unwind_function_start(threads->unwinder, waiter->trace.calls[0].pc);
    const struct thread_entry *initialiser = NULL;
    size_t matches = 0;
    lock->kind = LOCK_ONCE;
    FOR_EACH (const struct thread_entry, thread, threads->entries)
        for (size_t i = 1; i + 1 < thread->trace.count; i++) {
            const struct call *frame = &thread->trace.calls[i];
            if (thread_table_is_system_code(threads, frame->pc) &&
                unwind_function_start(threads->unwinder, frame->pc) == function &&
                frame_holds(threads, frame, lock->address)) {
                initialiser = thread;
                matches++;
            }
        }
    lock->owner = function && matches == 1 ? initialiser : NULL;
}

struct lock locks_read(const struct thread_table *threads, const struct glibc *glibc,
                       const struct thread_entry *thread, const struct entry_point *entry)
{
    struct lock lock = {.address = futex_address(&thread->kernel)};
    const char *primitive = entry->primitive;
    const struct tcb *tcb = glibc_joined(glibc, lock.address, futex_expected(&thread->kernel));
    const struct thread_entry *joined = tcb ? thread_table_by_tcb(threads, tcb->address) : NULL;
    if (joined && !joined->finished) {
        lock.kind = LOCK_JOIN;
        lock.owner = joined;
    } else if (!primitive || !glibc->layout) {
        return lock;
    } else if (g_str_has_prefix(primitive, "pthread_mutex_")) {
        read_mutex(threads, thread, &lock);
    } else if (g_str_has_prefix(primitive, "pthread_cond_")) {
        /* It sleeps on the condition with FUTEX_WAIT_BITSET. A plain wait is for the mutex; or,
         * with fewer frames, for the condition's inner lock, which can look just like one. */
        if (g_str_has_suffix(primitive, "wait") && entry->depth >= RELOCK_DEPTH &&
            futex_command(&thread->kernel) != FUTEX_WAIT_BITSET)
            read_mutex(threads, thread, &lock);
    } else if (g_str_has_prefix(primitive, "pthread_rwlock_")) {
        read_rwlock(threads, thread, &lock);
    } else if (strcmp(primitive, "pthread_once") == 0) {
        find_initialiser(threads, thread, &lock);
    }
    return lock;
}
