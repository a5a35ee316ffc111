// expect: leaked=0 unjoined=0 outlived=2
// Two idle workers can still be woken: one waits on a global semaphore, the other on a heap
// condition variable that only a global pointer leads to.
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct service {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool quit;
};

static struct service *the_service;
static sem_t doorbell;
static pthread_t porter;

static void *serve(void *arg)
{
    struct service *s = arg;
    pthread_mutex_lock(&s->lock);
    while (!s->quit)
        pthread_cond_wait(&s->changed, &s->lock);
    pthread_mutex_unlock(&s->lock);
    return NULL;
}

static void *answer_door(void *arg)
{
    (void)arg;
    sem_wait(&doorbell);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    struct service *s = calloc(1, sizeof *s);
    pthread_mutex_init(&s->lock, NULL);
    pthread_cond_init(&s->changed, NULL);
    pthread_create(&s->thread, NULL, serve, s); // created-here
    the_service = s;

    sem_init(&doorbell, 0, 0);
    if (pthread_create(&porter, NULL, answer_door, NULL) != 0) // created-here
        abort();
}

static void wake(void)
{
    struct service *s = the_service;
    pthread_mutex_lock(&s->lock);
    s->quit = true;
    pthread_cond_signal(&s->changed);
    pthread_mutex_unlock(&s->lock);
    pthread_join(s->thread, NULL);

    sem_post(&doorbell);
    pthread_join(porter, NULL);
}

int main(int argc, char **argv)
{
    scenario();
    usleep(100 * 1000);
    if (argc > 1 && strcmp(argv[1], "wake") == 0)
        wake();
    return 0;
}
