// expect: leaked=0 unjoined=0 outlived=1
// The idle worker can still be woken: the only other pointer to it lies deep inside a table
// that was obtained from mmap() and not from malloc().
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLOTS = 1 << 17, WORKER_ID = 100000 };

struct worker {
    pthread_t thread;
    sem_t go;
};

static struct worker **table;

static void *work(void *arg)
{
    struct worker *w = arg;
    sem_wait(&w->go);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    table = mmap(NULL, SLOTS * sizeof *table, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                 -1, 0);
    if (table == MAP_FAILED)
        abort();

    struct worker *w = calloc(1, sizeof *w);
    sem_init(&w->go, 0, 0);
    pthread_create(&w->thread, NULL, work, w); // created-here
    table[WORKER_ID] = w;
}

static void wake(void)
{
    sem_post(&table[WORKER_ID]->go);
    pthread_join(table[WORKER_ID]->thread, NULL);
}

int main(int argc, char **argv)
{
    scenario();
    usleep(100 * 1000);
    if (argc > 1 && strcmp(argv[1], "wake") == 0)
        wake();
    return 0;
}
