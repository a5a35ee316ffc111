// expect: leaked=1 unjoined=0 outlived=0
// On a cache miss the thread asks for the write lock while still holding the read lock, and
// waits for itself to leave.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

struct cache {
    pthread_rwlock_t lock;
    int slots[16];
};

static int cache_get(struct cache *c, int key)
{
    pthread_rwlock_rdlock(&c->lock);
    if (c->slots[key] == 0) {
#ifdef FIXED
        pthread_rwlock_unlock(&c->lock);
#endif
        pthread_rwlock_wrlock(&c->lock);
        c->slots[key] = key * key;
    }
    int value = c->slots[key];
    pthread_rwlock_unlock(&c->lock);
    return value;
}

static void *warm_up(void *arg)
{
    for (int key = 1; key < 16; key++)
        cache_get(arg, key);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    struct cache *c = calloc(1, sizeof *c);
    pthread_rwlock_init(&c->lock, NULL);

    pthread_t thread;
    pthread_create(&thread, NULL, warm_up, c); // created-here
#ifdef FIXED
    pthread_join(thread, NULL);
    free(c);
#endif
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
