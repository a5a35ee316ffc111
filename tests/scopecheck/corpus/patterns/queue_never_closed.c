// expect: leaked=3 unjoined=0 outlived=0
// The producer never closes the queue, so its three consumers drain it and then wait for ever
// for more.
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

enum { CONSUMERS = 3, ITEMS = 10 };

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t nonempty;
    int items[ITEMS];
    int head, tail;
    bool closed;
    atomic_int sum;
};

static void queue_push(struct queue *q, int item)
{
    pthread_mutex_lock(&q->lock);
    q->items[q->tail++] = item;
    pthread_cond_signal(&q->nonempty);
    pthread_mutex_unlock(&q->lock);
}

static bool queue_pop(struct queue *q, int *item)
{
    pthread_mutex_lock(&q->lock);
    while (q->head == q->tail && !q->closed)
        pthread_cond_wait(&q->nonempty, &q->lock);
    bool got = q->head != q->tail;
    if (got)
        *item = q->items[q->head++];
    pthread_mutex_unlock(&q->lock);
    return got;
}

static void *consumer(void *arg)
{
    struct queue *q = arg;
    int item;
    while (queue_pop(q, &item))
        atomic_fetch_add(&q->sum, item);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    struct queue *q = calloc(1, sizeof *q);
    pthread_mutex_init(&q->lock, NULL);
    pthread_cond_init(&q->nonempty, NULL);

    pthread_t threads[CONSUMERS];
    for (int i = 0; i < CONSUMERS; i++)
        pthread_create(&threads[i], NULL, consumer, q); // created-here
    for (int i = 0; i < ITEMS; i++)
        queue_push(q, i);

#ifdef FIXED
    pthread_mutex_lock(&q->lock);
    q->closed = true;
    pthread_cond_broadcast(&q->nonempty);
    pthread_mutex_unlock(&q->lock);
    for (int i = 0; i < CONSUMERS; i++)
        pthread_join(threads[i], NULL);
    free(q);
#endif
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
