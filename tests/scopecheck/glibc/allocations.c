/* Usage: allocations MODE
 * Leaves one waiter that can be woken, and one that only a right reading of glibc shows cannot. */
#include "scopecheck/fixtures/stuck.h"

enum { BIG = 40 << 20, SCRAPS = 40 };

static void *volatile kept, *volatile dangling;

static void *await(void *semaphore)
{
    sem_wait(semaphore);
    return NULL;
}

/* The semaphore is clear of the links that free writes into a chunk. */
static NOINLINE void *start_waiter(size_t bytes)
{
    sem_t *block = calloc(1, bytes);
    require(block && !sem_init(&block[1], 0, 0));
    start(await, &block[1]);
    await_others_asleep();
    return block;
}

static void in_main_heap(void)
{
    start_waiter(2 * sizeof(sem_t));
}

static void in_other_heap(void)
{
    start(wait_in_heap, NULL);
}

static void in_big_chunk(void)
{
    start_waiter(BIG);
}

static void in_thread_cache(void)
{
    free(dangling = start_waiter(2 * sizeof(sem_t)));
}

/* With the cache full, it goes to a fast bin in a version that has them. */
static void beyond_thread_cache(void)
{
    void *volatile scraps[SCRAPS];
    dangling = start_waiter(2 * sizeof(sem_t));
    for (int i = 0; i < SCRAPS; i++)
        scraps[i] = malloc(2 * sizeof(sem_t));
    for (int i = 0; i < SCRAPS; i++)
        free(scraps[i]);
    free(dangling);
}

/* More than the first mapping holds, when the main heap cannot use brk. */
static void in_long_heap(void)
{
    for (int i = 0; i < 200; i++) {
        void **link = calloc(1, 1 << 16);
        require(link);
        *link = kept;
        kept = link;
    }
    in_other_heap();
}

static void *join_cycle(void *argument)
{
    pthread_join(start_cycle(), NULL);
    return argument;
}

static void in_join(void)
{
    start(join_cycle, NULL);
}

static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static void *await_change(void *argument)
{
    pthread_mutex_lock(&journal_lock);
    pthread_cond_wait(&changed, &journal_lock);
    return argument;
}

static void *signal_and_keep_lock(void *argument)
{
    pthread_mutex_lock(&journal_lock);
    pthread_cond_signal(&changed);
    return argument;
}

static void in_relock(void)
{
    start(await_change, NULL);
    await_others_asleep();
    require(!pthread_join(start(signal_and_keep_lock, NULL), NULL));
}

static const struct mode modes[] = {
    {"relock", in_relock},
    {"main-heap", in_main_heap},
    {"other-heap", in_other_heap},
    {"big-chunk", in_big_chunk},
    {"thread-cache", in_thread_cache},
    {"beyond-thread-cache", beyond_thread_cache},
    {"long-heap", in_long_heap},
    {"join", in_join},
    {0},
};

/* The pointer lies in the first block of an arena, which is the first to be lost in a misreading.
 */
static void *start_healthy_waiter(void *argument)
{
    void **holder = kept = calloc(1, 200);
    require(holder);
    start(wait_in_heap, holder);
    return argument;
}

int main(int argc, char **argv)
{
    require(!pthread_join(start(start_healthy_waiter, NULL), NULL));
    await_others_asleep();
    run_mode(modes, argv[argc - 1]);
    await_others_asleep();
    return 0;
}
