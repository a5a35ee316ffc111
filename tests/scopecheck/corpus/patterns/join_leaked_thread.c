// expect: leaked=2 unjoined=0 outlived=0
// The supervisor sets the quit flag but does not wake its idle worker before joining it, so
// both wait for ever.
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

struct worker {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    sem_t started;
    bool quit;
};

static void *work(void *arg)
{
    struct worker *w = arg;
    pthread_mutex_lock(&w->lock);
    sem_post(&w->started);
    while (!w->quit)
        pthread_cond_wait(&w->wake, &w->lock);
    pthread_mutex_unlock(&w->lock);
    return NULL;
}

static void *supervise(void *arg)
{
    (void)arg;
    struct worker *w = calloc(1, sizeof *w);
    pthread_mutex_init(&w->lock, NULL);
    pthread_cond_init(&w->wake, NULL);
    sem_init(&w->started, 0, 0);

    pthread_t thread;
    pthread_create(&thread, NULL, work, w); // created-here
    sem_wait(&w->started);

    pthread_mutex_lock(&w->lock);
    w->quit = true;
#ifdef FIXED
    pthread_cond_signal(&w->wake);
#endif
    pthread_mutex_unlock(&w->lock);
    pthread_join(thread, NULL);
    free(w);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    pthread_t supervisor;
    pthread_create(&supervisor, NULL, supervise, NULL); // created-here
#ifdef FIXED
    pthread_join(supervisor, NULL);
#endif
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
