// expect: leaked=0 unjoined=0 outlived=1
// The idle worker can still be woken: the main thread keeps the only other pointer to its
// semaphore in a thread-local variable.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct worker {
    pthread_t thread;
    sem_t go;
};

static _Thread_local struct worker *my_worker;

static void *work(void *arg)
{
    struct worker *w = arg;
    sem_wait(&w->go);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    struct worker *w = calloc(1, sizeof *w);
    sem_init(&w->go, 0, 0);
    pthread_create(&w->thread, NULL, work, w); // created-here
    my_worker = w;
}

static void wake(void)
{
    sem_post(&my_worker->go);
    pthread_join(my_worker->thread, NULL);
}

int main(int argc, char **argv)
{
    scenario();
    usleep(100 * 1000);
    if (argc > 1 && strcmp(argv[1], "wake") == 0)
        wake();
    return 0;
}
