// expect: leaked=2 unjoined=1 outlived=0
// A failed reload returns with the global settings still write-locked and is never joined;
// both readers wait for a writer that has finished.
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_rwlock_t settings_lock = PTHREAD_RWLOCK_INITIALIZER;
static long max_clients = 64;
static sem_t reload_started;

static void *reload(void *arg)
{
    pthread_rwlock_wrlock(&settings_lock);
    sem_post(&reload_started);
    long value = strtol(arg, NULL, 10);
    if (value <= 0) {
#ifdef FIXED
        pthread_rwlock_unlock(&settings_lock);
#endif
        return NULL;
    }
    max_clients = value;
    pthread_rwlock_unlock(&settings_lock);
    return NULL;
}

static void *read_limit(void *arg)
{
    (void)arg;
    pthread_rwlock_rdlock(&settings_lock);
    intptr_t limit = max_clients;
    pthread_rwlock_unlock(&settings_lock);
    return (void *)limit;
}

static __attribute__((noinline)) void scenario(void)
{
    pthread_t reloader, readers[2];
    sem_init(&reload_started, 0, 0);
    pthread_create(&reloader, NULL, reload, "many"); // created-here
    sem_wait(&reload_started);
    for (int i = 0; i < 2; i++)
        pthread_create(&readers[i], NULL, read_limit, NULL); // created-here
#ifdef FIXED
    pthread_join(reloader, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(readers[i], NULL);
#endif
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
