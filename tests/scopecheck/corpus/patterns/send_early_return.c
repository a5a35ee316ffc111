// expect: leaked=1 unjoined=0 outlived=0
// The caller returns on a validation error without receiving, so the thread sending on the
// unbuffered channel waits for ever.
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

struct chan {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool full;
    int value;
};

static void chan_send(struct chan *c, int value)
{
    pthread_mutex_lock(&c->lock);
    c->value = value;
    c->full = true;
    pthread_cond_broadcast(&c->changed);
    while (c->full)
        pthread_cond_wait(&c->changed, &c->lock);
    pthread_mutex_unlock(&c->lock);
}

static int chan_recv(struct chan *c)
{
    pthread_mutex_lock(&c->lock);
    while (!c->full)
        pthread_cond_wait(&c->changed, &c->lock);
    int value = c->value;
    c->full = false;
    pthread_cond_broadcast(&c->changed);
    pthread_mutex_unlock(&c->lock);
    return value;
}

static void *fetch_price(void *arg)
{
    chan_send(arg, 250);
    return NULL;
}

static int order_total(int quantity)
{
    struct chan *price = calloc(1, sizeof *price);
    pthread_mutex_init(&price->lock, NULL);
    pthread_cond_init(&price->changed, NULL);

    pthread_t fetcher;
    pthread_create(&fetcher, NULL, fetch_price, price); // created-here
#ifndef FIXED
    if (quantity <= 0)
        return -1;
#endif
    int each = chan_recv(price);
    pthread_join(fetcher, NULL);
    free(price);
    return quantity <= 0 ? -1 : quantity * each;
}

static __attribute__((noinline)) void scenario(void)
{
    order_total(0);
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
