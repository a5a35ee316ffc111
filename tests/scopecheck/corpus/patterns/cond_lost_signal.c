// expect: leaked=1 unjoined=0 outlived=0
// The waiter does not check whether the download is already complete, so a signal sent before
// it starts waiting is lost.
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

struct download {
    pthread_mutex_t lock;
    pthread_cond_t completed;
    bool complete;
    bool installed;
};

static void *fetch(void *arg)
{
    struct download *d = arg;
    pthread_mutex_lock(&d->lock);
    d->complete = true;
    pthread_cond_signal(&d->completed);
    pthread_mutex_unlock(&d->lock);
    return NULL;
}

static void *install(void *arg)
{
    struct download *d = arg;
    pthread_mutex_lock(&d->lock);
#ifdef FIXED
    while (!d->complete)
        pthread_cond_wait(&d->completed, &d->lock);
#else
    pthread_cond_wait(&d->completed, &d->lock);
#endif
    d->installed = true;
    pthread_mutex_unlock(&d->lock);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    struct download *d = calloc(1, sizeof *d);
    pthread_mutex_init(&d->lock, NULL);
    pthread_cond_init(&d->completed, NULL);

    pthread_t fetcher, installer;
    pthread_create(&fetcher, NULL, fetch, d);
    pthread_join(fetcher, NULL);
    pthread_create(&installer, NULL, install, d); // created-here
#ifdef FIXED
    pthread_join(installer, NULL);
    free(d);
#endif
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
