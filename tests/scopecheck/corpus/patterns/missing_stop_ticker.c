// expect: leaked=0 unjoined=0 outlived=1
// A heartbeat is started and never stopped. It wakes on a timer, so it is never blocked for
// good, but it runs until the process ends.
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct heartbeat {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stop_requested;
    bool stopping;
    long beats;
};

static void *beat(void *arg)
{
    struct heartbeat *h = arg;
    pthread_mutex_lock(&h->lock);
    while (!h->stopping) {
        struct timespec next;
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_nsec += 30 * 1000000;
        next.tv_sec += next.tv_nsec / 1000000000;
        next.tv_nsec %= 1000000000;
        if (pthread_cond_timedwait(&h->stop_requested, &h->lock, &next) == ETIMEDOUT)
            h->beats++;
    }
    pthread_mutex_unlock(&h->lock);
    return NULL;
}

struct heartbeat *heartbeat_start(void)
{
    struct heartbeat *h = calloc(1, sizeof *h);
    pthread_mutex_init(&h->lock, NULL);
    pthread_cond_init(&h->stop_requested, NULL);
    if (pthread_create(&h->thread, NULL, beat, h) != 0) // created-here
        abort();
    return h;
}

void heartbeat_stop(struct heartbeat *h)
{
    pthread_mutex_lock(&h->lock);
    h->stopping = true;
    pthread_cond_signal(&h->stop_requested);
    pthread_mutex_unlock(&h->lock);
    pthread_join(h->thread, NULL);
    free(h);
}

static __attribute__((noinline)) void scenario(void)
{
#ifdef FIXED
    heartbeat_stop(heartbeat_start());
#else
    heartbeat_start();
#endif
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
