#include "thread.h"

#include "checker.h"
#include "pool.h"
#include "process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

enum {
    SIGMASK_READS_PER_TICK = 16,
    /* The promise, and room for the library's own frames and a signal handler. */
    MIN_TASK_STACK = SCOPE_TASK_STACK + (64 << 10),
    /* Enough that a worker can run nested tasks too, and that thread-local storage fits. */
    MIN_THREAD_STACK = 4 * SCOPE_TASK_STACK,
};

__thread struct thread *this_thread;

/* Under the pool's lock. */
struct list spare_threads;
static pthread_key_t exit_key;
static bool have_exit_key;

struct thread *thread_new(enum thread_role role)
{
    struct link *spare = list_take_first(&spare_threads);
    struct thread *thread = spare ? CONTAINER(spare, struct thread, registry_link)
                                  : aligned_alloc(CACHE_LINE, sizeof *thread);
    if (!thread)
        return NULL;
    /* A recycled queue may still hold jobs, and be listed. */
    if (!spare)
        memset(thread, 0, sizeof *thread);
    thread->role = role;
    thread->patient = true;
    thread->holds_off_cancel = role == THREAD_WORKER; /* which nobody may cancel */
    thread->audit = (struct audit){0};
    thread->fp_mode = fp_mode_get(); /* which a new thread inherits */
    thread->stack_bound = thread->roomy_from = thread->roomy_size = 0;
    thread->sigmask = sigmask_quiet();
    thread->sigmask_tick = 0;
    store_relaxed(&thread->waiting, WAIT_NONE);
    list_append(&pool.threads, &thread->registry_link);
    return thread;
}

void thread_recycle(struct thread *thread)
{
    pool_uncount(thread);
    scope_error_release(thread->last.outcome.error);
    thread->last.outcome = (struct outcome){0};
    if (!load_relaxed(&thread->queue.listed))
        ring_free(&thread->queue.ring);
    list_remove(&pool.threads, &thread->registry_link);
    list_append(&spare_threads, &thread->registry_link);
}

void thread_adopt(struct thread *thread)
{
    thread->tid = gettid();
    pthread_getcpuclockid(pthread_self(), &thread->cpu_clock);
    this_thread = thread;
}

static void detach(void *thread)
{
    if (current_task())
        die(EXITED_IN_BLOCK);
    this_thread = NULL;
    pool_lock();
    thread_recycle(thread);
    pool_balance_and_unlock();
}

struct thread *thread_attach(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int held = hold_off_pthread_cancel(NULL); /* it reads files */
    pthread_once(&once, process_init);
    allow_pthread_cancel(NULL, held);
    pool_lock();
    if (!have_exit_key)
        have_exit_key = pthread_key_create(&exit_key, detach) == 0;
    struct thread *self = have_exit_key ? thread_new(THREAD_USER) : NULL;
    if (self && pthread_setspecific(exit_key, self) == 0)
        thread_adopt(self);
    else if (self)
        thread_recycle(self);
    pool_unlock();
    return this_thread;
}

void threads_unload(void)
{
    /* Its destructor is about to be unmapped. */
    if (have_exit_key)
        pthread_key_delete(exit_key);
    have_exit_key = false;

    /* At exit, other threads run on and may still use their records. */
    for (struct link *link = pool.threads.first; link; link = link->next)
        if (load_relaxed(&CONTAINER(link, struct thread, registry_link)->task))
            return;
    while (pool.queues.first)
        if (!pool_unlist_if_empty(CONTAINER(pool.queues.first, struct thread, queue_link)))
            return;
    if (this_thread)
        thread_recycle(this_thread);
    this_thread = NULL;
    for (struct link *link; (link = list_take_first(&spare_threads));) {
        struct thread *thread = CONTAINER(link, struct thread, registry_link);
        ring_free(&thread->queue.ring);
        free(thread);
    }
}

bool thread_is_runnable(pid_t tid)
{
    char text[64];
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", tid);
    int held = hold_off_pthread_cancel(this_thread);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, sizeof text);
    if (fd >= 0)
        close(fd);
    allow_pthread_cancel(this_thread, held);
    const char *name_end = length > 2 ? memrchr(text, ')', (size_t)length - 2) : NULL;
    return name_end && name_end[2] == 'R';
}

bool has_stack_for_task_slowly(struct thread *self, uintptr_t here)
{
    if (self->roomy_from)
        return false;
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = SIZE_MAX; /* the main thread's is unknown without /proc */
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
    }
    self->roomy_from = (uintptr_t)low + MIN_TASK_STACK;
    self->roomy_size = size > MIN_TASK_STACK ? size - MIN_TASK_STACK : 0;
    return here - self->roomy_from < self->roomy_size;
}

static uint64_t signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

uint64_t sigmask_quiet(void)
{
    return ~(signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGFPE) | signal_bit(SIGILL) |
             signal_bit(SIGTRAP) | signal_bit(SIGSYS) | signal_bit(SIGABRT));
}

/* On Linux a sigset_t starts with the kernel's bitmap. */
static void sigmask_change(uint64_t mask, sigset_t *old)
{
    sigset_t set;
    sigemptyset(&set);
    memcpy(&set, &mask, sizeof mask);
    pthread_sigmask(SIG_SETMASK, &set, old);
}

void sigmask_set(struct thread *self, uint64_t mask)
{
    if (self->sigmask != mask)
        sigmask_change(mask, NULL);
    self->sigmask = mask;
}

uint64_t sigmask_now(void)
{
    sigset_t set;
    pthread_sigmask(SIG_SETMASK, NULL, &set);
    uint64_t mask;
    memcpy(&mask, &set, sizeof mask);
    return mask;
}

uint64_t sigmask_read(struct thread *self, bool fresh)
{
    /* A task will put back any mask that it has changed, so its reading must not be kept. */
    if (unlikely(load_relaxed(&self->task)))
        return sigmask_now();
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    int64_t tick = SCOPE_SECONDS(now.tv_sec) + now.tv_nsec;
    if (tick != self->sigmask_tick) {
        self->sigmask_tick = tick;
        self->sigmask_reads = 0;
        self->audit.countdown = 0; /* time has passed */
    }
    if (fresh || self->sigmask_reads < SIGMASK_READS_PER_TICK) {
        self->sigmask = sigmask_now();
        self->sigmask_reads++;
    }
    return self->sigmask;
}

int thread_start(pthread_t *id, void *(*run)(void *), void *arg, size_t stack_size)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (!stack_size) {
        pthread_attr_getstacksize(&attributes, &stack_size);
        stack_size = MAX(stack_size, MIN_THREAD_STACK);
    }
    int code = pthread_attr_setstacksize(&attributes, stack_size);
    if (!code) {
        sigset_t old;
        sigmask_change(sigmask_quiet(), &old);
        checker_set_pooling(true);
        code = pthread_create(id, &attributes, run, arg);
        checker_set_pooling(false);
        pthread_sigmask(SIG_SETMASK, &old, NULL);
    }
    pthread_attr_destroy(&attributes);
    return code;
}
