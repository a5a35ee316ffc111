// expect: leaked=0 unjoined=0 outlived=3
// Three threads wait on a condition variable, a semaphore and a mutex that nobody else can
// reach, but each wait has a deadline (a minute away, or 300 ms with "wake") and will end.
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static pthread_t threads[3];
static struct timespec deadline;

static void *wait_on_cond(void *arg)
{
    (void)arg;
    struct {
        pthread_mutex_t lock;
        pthread_cond_t never;
    } *p = malloc(sizeof *p);
    pthread_mutex_init(&p->lock, NULL);
    pthread_cond_init(&p->never, NULL);
    pthread_mutex_lock(&p->lock);
    while (pthread_cond_timedwait(&p->never, &p->lock, &deadline) != ETIMEDOUT)
        continue;
    pthread_mutex_unlock(&p->lock);
    free(p);
    return NULL;
}

static void *wait_on_sem(void *arg)
{
    (void)arg;
    sem_t *never = malloc(sizeof *never);
    sem_init(never, 0, 0);
    while (sem_timedwait(never, &deadline) != 0 && errno == EINTR)
        continue;
    free(never);
    return NULL;
}

static void *wait_on_own_mutex(void *arg)
{
    (void)arg;
    pthread_mutex_t *lock = malloc(sizeof *lock);
    pthread_mutex_init(lock, NULL);
    pthread_mutex_lock(lock);
    pthread_mutex_timedlock(lock, &deadline);
    pthread_mutex_unlock(lock);
    free(lock);
    return NULL;
}

static __attribute__((noinline)) void scenario(long timeout_ms)
{
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += timeout_ms % 1000 * 1000000;
    deadline.tv_sec += timeout_ms / 1000 + deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;

    pthread_create(&threads[0], NULL, wait_on_cond, NULL);               // created-here
    pthread_create(&threads[1], NULL, wait_on_sem, NULL);                // created-here
    if (pthread_create(&threads[2], NULL, wait_on_own_mutex, NULL) != 0) // created-here
        abort();
}

int main(int argc, char **argv)
{
    bool wake = argc > 1 && strcmp(argv[1], "wake") == 0;
    scenario(wake ? 300 : 60 * 1000);
    usleep(100 * 1000);
    for (int i = 0; wake && i < 3; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
