// expect: leaked=3 unjoined=0 outlived=0
// Three shards in a ring each lock themselves and then their right-hand neighbour, closing a
// cycle of three heap mutexes.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { SHARDS = 3 };

struct shard {
    pthread_mutex_t lock;
    struct shard *right;
    pthread_barrier_t *all_started;
    int id, keys;
};

static void *rebalance(void *arg)
{
    struct shard *self = arg, *right = self->right;
#ifdef FIXED
    pthread_barrier_wait(self->all_started);
    pthread_mutex_lock(self->id < right->id ? &self->lock : &right->lock);
    pthread_mutex_lock(self->id < right->id ? &right->lock : &self->lock);
#else
    pthread_mutex_lock(&self->lock);
    pthread_barrier_wait(self->all_started);
    pthread_mutex_lock(&right->lock);
#endif
    int surplus = (self->keys - right->keys) / 2;
    self->keys -= surplus;
    right->keys += surplus;
    pthread_mutex_unlock(&right->lock);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    pthread_barrier_t *all_started = malloc(sizeof *all_started);
    pthread_barrier_init(all_started, NULL, SHARDS);

    struct shard *ring = calloc(SHARDS, sizeof *ring);
    for (int i = 0; i < SHARDS; i++) {
        pthread_mutex_init(&ring[i].lock, NULL);
        ring[i].right = &ring[(i + 1) % SHARDS];
        ring[i].all_started = all_started;
        ring[i].id = i;
        ring[i].keys = 100 * i;
    }

    pthread_t threads[SHARDS];
    for (int i = 0; i < SHARDS; i++)
        pthread_create(&threads[i], NULL, rebalance, &ring[i]); // created-here
#ifdef FIXED
    for (int i = 0; i < SHARDS; i++)
        pthread_join(threads[i], NULL);
    free(ring);
    free(all_started);
#endif
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
