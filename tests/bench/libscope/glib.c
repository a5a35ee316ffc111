/* A GThreadPool for each scope, with a thread a core, since freeing it is the only way to join. */
#include "workload.h"

#include <glib.h>

static void call(void *cell, void *task)
{
    ((void (*)(void *))task)(cell);
}

static void run_pool(int threads, void (*task)(void *cell), uint64_t *args, size_t count)
{
    GThreadPool *pool = g_thread_pool_new(call, (void *)task, threads, FALSE, NULL);
    for (size_t i = 0; i < count; i++)
        g_thread_pool_push(pool, &args[i % TASKS], NULL);
    g_thread_pool_free(pool, FALSE, TRUE);
}

static void spawn_all(size_t count, void (*task)(void *cell))
{
    run_pool((int)g_get_num_processors(), task, cells, count);
}

static uint64_t fib(int n);

static void fib_task(void *number)
{
    *(uint64_t *)number = fib((int)*(uint64_t *)number);
}

/* One thread a level: with two, the tree's tens of thousands of threads would exist at once. */
static uint64_t fib(int n)
{
    uint64_t halves[] = {(uint64_t)n - 1, (uint64_t)n - 2};
    if (n >= 2)
        run_pool(1, fib_task, halves, 2);
    return n < 2 ? (uint64_t)n : halves[0] + halves[1];
}

/* A GAsyncQueue has no bound, and cannot carry NULL. */
static GAsyncQueue *there, *back;

static void *produce(void *arg)
{
    for (gsize i = 0; i < MESSAGES; i++)
        g_async_queue_push(there, GSIZE_TO_POINTER(i + 1));
    return NULL;
}

static void stream(void)
{
    there = g_async_queue_new();
    GThread *producer = g_thread_new(NULL, produce, NULL);
    for (int i = 0; i < MESSAGES; i++)
        cells[0] += GPOINTER_TO_SIZE(g_async_queue_pop(there)) - 1;
    g_thread_join(producer);
    g_async_queue_unref(there);
}

static void *pong(void *arg)
{
    for (int i = 0; i < ROUND_TRIPS; i++)
        g_async_queue_push(back, g_async_queue_pop(there));
    return NULL;
}

static void ping_pong(void)
{
    there = g_async_queue_new();
    back = g_async_queue_new();
    GThread *partner = g_thread_new(NULL, pong, NULL);
    for (int i = 0; i < ROUND_TRIPS; i++) {
        g_async_queue_push(there, GSIZE_TO_POINTER(cells[0] + 1));
        cells[0] = GPOINTER_TO_SIZE(g_async_queue_pop(back));
    }
    g_thread_join(partner);
    g_async_queue_unref(there);
    g_async_queue_unref(back);
}

const struct contender contender = {
    .spawn_all = spawn_all, .fib = fib, .stream = stream, .ping_pong = ping_pong};
