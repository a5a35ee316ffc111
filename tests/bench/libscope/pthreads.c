/* A thread for each task. */
#include "workload.h"

#include <stdbool.h>
#include <stdlib.h>

static void (*work)(void *cell);

static void *run_work(void *cell)
{
    work(cell);
    return NULL;
}

static pthread_t start(void *(*run)(void *), void *arg)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, arg))
        abort();
    return thread;
}

static void spawn_within(size_t window, size_t count, void (*task)(void *cell))
{
    static pthread_t threads[SLEEPERS];
    work = task;
    for (size_t i = 0; i < count + window; i++) {
        if (i >= window)
            pthread_join(threads[i % window], NULL);
        if (i < count)
            threads[i % window] = start(run_work, &cells[i % TASKS]);
    }
}

static void spawn_all(size_t count, void (*task)(void *cell))
{
    spawn_within(count < SLEEPERS ? count : SLEEPERS, count, task);
}

static void dedicated(void)
{
    spawn_all(REQUEST_TASKS, tiny_task);
}

static void limited(void)
{
    spawn_within(LIMIT, TASKS, tiny_task);
}

/* One child at a time, or the tree's tens of thousands of threads would exist at once. */
static void *fib_thread(void *arg)
{
    uintptr_t n = (uintptr_t)arg, sum = 0;
    for (uintptr_t less = 1; n >= 2 && less <= 2; less++) {
        void *part;
        pthread_join(start(fib_thread, (void *)(n - less)), &part);
        sum += (uintptr_t)part;
    }
    return (void *)(n < 2 ? n : sum);
}

static uint64_t fib(int n)
{
    return (uintptr_t)fib_thread((void *)(uintptr_t)n);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t stop = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t all_awake;
static bool stopping;
static int blocked, awake;

/* The clock stops when the last one wakes; threads exit only after that. */
static void *block(void *cell)
{
    pthread_mutex_lock(&lock);
    __atomic_fetch_add(&blocked, 1, __ATOMIC_RELEASE);
    while (!stopping)
        pthread_cond_wait(&stop, &lock);
    tiny_task(cell);
    if (++awake == BLOCKED)
        stop_clock();
    pthread_mutex_unlock(&lock);
    pthread_barrier_wait(&all_awake);
    return NULL;
}

static void cancel(void)
{
    pthread_t threads[BLOCKED];
    pthread_barrier_init(&all_awake, NULL, BLOCKED);
    for (int i = 0; i < BLOCKED; i++)
        threads[i] = start(block, &cells[i]);
    start_clock_when_blocked(&blocked);
    pthread_mutex_lock(&lock);
    stopping = true;
    pthread_mutex_unlock(&lock);
    pthread_cond_broadcast(&stop);
    for (int i = 0; i < BLOCKED; i++)
        pthread_join(threads[i], NULL);
}

static struct channel {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t items[CAPACITY];
    size_t sent, received;
} there = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER},
  back = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void put(struct channel *channel, uint64_t item)
{
    pthread_mutex_lock(&channel->lock);
    while (channel->sent - channel->received == CAPACITY)
        pthread_cond_wait(&channel->changed, &channel->lock);
    channel->items[channel->sent++ % CAPACITY] = item;
    pthread_mutex_unlock(&channel->lock);
    pthread_cond_signal(&channel->changed);
}

static uint64_t take(struct channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    while (channel->sent == channel->received)
        pthread_cond_wait(&channel->changed, &channel->lock);
    uint64_t item = channel->items[channel->received++ % CAPACITY];
    pthread_mutex_unlock(&channel->lock);
    pthread_cond_signal(&channel->changed);
    return item;
}

static void *produce(void *arg)
{
    for (uint64_t i = 0; i < MESSAGES; i++)
        put(&there, i);
    return NULL;
}

static void stream(void)
{
    pthread_t producer = start(produce, NULL);
    for (int i = 0; i < MESSAGES; i++)
        cells[0] += take(&there);
    pthread_join(producer, NULL);
}

static void *pong(void *arg)
{
    for (int i = 0; i < ROUND_TRIPS; i++)
        put(&back, take(&there) + 1);
    return NULL;
}

static void ping_pong(void)
{
    pthread_t partner = start(pong, NULL);
    for (int i = 0; i < ROUND_TRIPS; i++) {
        put(&there, cells[0]);
        cells[0] = take(&back);
    }
    pthread_join(partner, NULL);
}

const struct contender contender = {.spawn_all = spawn_all,
                                    .fib = fib,
                                    .limited = limited,
                                    .cancel = cancel,
                                    .stream = stream,
                                    .ping_pong = ping_pong,
                                    .dedicated = dedicated};
