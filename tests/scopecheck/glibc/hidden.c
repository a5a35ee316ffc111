/* Usage: hidden MODE
 * Leaves a waiter whose semaphore no plain pointer in live memory leads to. */
#include "scopecheck/fixtures/stuck.h"

#include <setjmp.h>
#include <sys/syscall.h>

static void *volatile kept;
static jmp_buf scheduler, coroutine;
static sem_t suspended;

/* Out of line, so that the address stays in no register of the caller's. */
static NOINLINE void start_waiter(void *volatile *slot)
{
    start(wait_in_heap, (void *)slot);
    await_others_asleep();
}

static void keep_before(size_t bytes)
{
    start_waiter(&kept);
    kept = (char *)kept - bytes;
}

static void one_byte_before(void)
{
    keep_before(1);
}

static void one_word_before(void)
{
    keep_before(sizeof(void *));
}

static NOINLINE void suspend(void)
{
    void *volatile semaphore;
    start_waiter(&semaphore);
    if (!setjmp(coroutine))
        longjmp(scheduler, 1);
    sem_post(semaphore);
}

/* The gap keeps the frames below clear of whatever the scheduler calls next. */
static NOINLINE void start_coroutine(void)
{
    volatile char gap[1 << 18];
    gap[0] = 0;
    suspend();
    gap[0]++;
}

static void *schedule(void *forgets)
{
    if (!setjmp(scheduler))
        start_coroutine();
    if (forgets)
        memset(coroutine, 0, sizeof coroutine);
    sem_post(&suspended);
    return idle(NULL);
}

static void in_left_frame(void)
{
    start(schedule, NULL);
    sem_wait(&suspended);
}

static void in_forgotten_frame(void)
{
    start(schedule, coroutine);
    sem_wait(&suspended);
}

static void in_saved_frame_pointer(void)
{
    start_waiter(&kept);
    __asm__ volatile("mov %%rbp, %%rbx; mov %%rsp, %%r12; sub $128, %%rsp; and $-16, %%rsp;"
                     "mov %0, %%rbp; movq $0, %0; lea %1, %%rdi; call _setjmp@PLT;"
                     "mov %%rbx, %%rbp; mov %%r12, %%rsp"
                     : "+m"(kept), "+m"(scheduler)
                     :
                     : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12");
}

static void ignore_signal(int number)
{
    (void)number;
}

static void *wait_on_futex(void *argument)
{
    uint32_t word = 0;
    syscall(SYS_futex, &word, 0 /* FUTEX_WAIT */, 0, NULL);
    return argument;
}

static void signalled_by_id(void)
{
    require(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore_signal}, NULL));
    start(wait_on_futex, NULL);
    require(!syscall(SYS_tgkill, getpid(), gettid(), 0));
}

static const struct mode modes[] = {
    {"one-byte-before", one_byte_before},
    {"one-word-before", one_word_before},
    {"left-frame", in_left_frame},
    {"forgotten-frame", in_forgotten_frame},
    {"saved-frame-pointer", in_saved_frame_pointer},
    {"signalled-by-id", signalled_by_id},
    {0},
};

int main(int argc, char **argv)
{
    run_mode(modes, argv[argc - 1]);
    await_others_asleep();
    return 0;
}
