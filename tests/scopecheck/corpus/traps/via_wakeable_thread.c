// expect: leaked=0 unjoined=0 outlived=3
// Three relays are blocked and all can still be woken: a global leads to the first, and each
// of the others is known only to the blocked relay before it.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct relay {
    pthread_t thread;
    sem_t baton;
    int remaining;
};

static struct relay *first;

static void *run_relay(void *arg);

static struct relay *relay_start(int remaining)
{
    struct relay *r = calloc(1, sizeof *r);
    sem_init(&r->baton, 0, 0);
    r->remaining = remaining;
    pthread_create(&r->thread, NULL, run_relay, r); // created-here
    return r;
}

static void relay_finish(struct relay *r)
{
    sem_post(&r->baton);
    pthread_join(r->thread, NULL);
    free(r);
}

static void *run_relay(void *arg)
{
    struct relay *self = arg;
    struct relay *next = self->remaining > 0 ? relay_start(self->remaining - 1) : NULL;
    sem_wait(&self->baton);
    if (next != NULL)
        relay_finish(next);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    first = relay_start(2);
}

static void wake(void)
{
    relay_finish(first);
}

int main(int argc, char **argv)
{
    scenario();
    usleep(100 * 1000);
    if (argc > 1 && strcmp(argv[1], "wake") == 0)
        wake();
    return 0;
}
