/* The primitives under everything else: time, spin locks and parking. */
#pragma once

#include "scope.h"

#include <stdatomic.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define MICROSECONDS(n) (INT64_C(1000) * (n))
#define CACHE_LINE 64

/* For values that are hints, or that a lock orders. */
#define load_relaxed(object) atomic_load_explicit(object, memory_order_relaxed)
#define store_relaxed(object, value) atomic_store_explicit(object, value, memory_order_relaxed)
/* For values that publish what was written before them. */
#define load_acquire(object) atomic_load_explicit(object, memory_order_acquire)
#define store_release(object, value) atomic_store_explicit(object, value, memory_order_release)

/*
 * A program built with ThreadSanitizer cannot see this library's atomics, so each hand-over is
 * announced. When the library itself is instrumented, the atomics must pass unaided.
 */
#ifdef __SANITIZE_THREAD__
#define ANNOUNCE(function, object) ((void)(object))
#else
void __tsan_acquire(void *object) __attribute__((weak, visibility("default")));
void __tsan_release(void *object) __attribute__((weak, visibility("default")));
#define ANNOUNCE(function, object) (unlikely(function) ? (function)((void *)(object)) : (void)0)
#endif
#define announce_acquire(object) ANNOUNCE(__tsan_acquire, object)
#define announce_release(object) ANNOUNCE(__tsan_release, object)

static inline void cpu_relax(void)
{
#if defined __x86_64__ || defined __i386__
    __builtin_ia32_pause();
#elif defined __aarch64__
    __asm__ volatile("isb");
#endif
}

static inline void prefetch_to_write(const void *address)
{
#ifdef __x86_64__
    /* The builtin only reads, unless the whole build asks for this instruction. */
    __asm__("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/*
 * A light and a heavy fence order memory as two full fences would, with the whole cost on the heavy
 * side. Where the kernel refuses membarrier(2), both are full fences.
 */
extern bool have_membarrier;

void full_fence(void);
void heavy_fence(void);

static inline void light_fence(void)
{
    if (unlikely(!have_membarrier))
        full_fence();
    atomic_signal_fence(memory_order_seq_cst);
}

/* Saturates at SCOPE_FOREVER. */
int64_t time_after(int64_t nanoseconds);
void nap(int64_t nanoseconds);
/* One step of waiting for a thread that is a few instructions from done, but may be preempted. */
void back_off(unsigned *round);
/* Prints "libscope: MESSAGE" and aborts. */
void die(const char *message) __attribute__((noreturn, cold));

/* Unlocking is one store, so the next holder may free the lock at once. */
struct spinlock {
    atomic_bool held;
};

void spin_lock_contended(struct spinlock *lock);

static inline void spin_lock(struct spinlock *lock)
{
    if (unlikely(atomic_exchange_explicit(&lock->held, true, memory_order_acquire)))
        spin_lock_contended(lock);
    announce_acquire(lock);
}

static inline void spin_unlock(struct spinlock *lock)
{
    announce_release(lock);
    store_release(&lock->held, false);
}

/* Where one thread sleeps. park() may return early; an unpark() that comes first is remembered. */
struct parker {
    atomic_int state;
    atomic_int waker_cpu;
    bool shares_core; /* with the thread that last woke it, which spinning would only delay */
};

void park(struct parker *parker, int64_t deadline);
/* Async-signal-safe. */
void unpark(struct parker *parker);

/* Where many threads sleep until one call wakes them all. gate_wait() may return early. */
struct gate {
    atomic_int open;
};

void gate_wait(struct gate *gate, int64_t deadline);
void gate_open(struct gate *gate);
