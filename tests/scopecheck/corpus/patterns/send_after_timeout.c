// expect: leaked=1 unjoined=0 outlived=0
// The caller times out and detaches its resolver; the late answer is then offered to nobody
// and the resolver waits for ever for it to be taken.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct query {
    sem_t server_replied;
    sem_t offered, taken;
    int address;
};

static void *resolver(void *arg)
{
    struct query *q = arg;
    sem_wait(&q->server_replied);
    q->address = 7;
    sem_post(&q->offered);
    sem_wait(&q->taken);
    return NULL;
}

static int resolve(long timeout_ms)
{
    struct query *q = calloc(1, sizeof *q);
    sem_init(&q->server_replied, 0, 0);
    sem_init(&q->offered, 0, 0);
    sem_init(&q->taken, 0, 0);

    pthread_t thread;
    pthread_create(&thread, NULL, resolver, q); // created-here

    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += timeout_ms * 1000000;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;

    int address = -1;
    if (sem_timedwait(&q->offered, &deadline) == 0) {
        address = q->address;
    } else {
        sem_post(&q->server_replied); // the server answers just too late
#ifndef FIXED
        pthread_detach(thread);
        return -1;
#endif
    }
    sem_post(&q->taken);
    pthread_join(thread, NULL);
    free(q);
    return address;
}

static __attribute__((noinline)) void scenario(void)
{
    resolve(10);
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
