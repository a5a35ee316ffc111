// expect: leaked=0 unjoined=0 outlived=2
// Each worker has put itself on a lock-free list, whose links pack a pointer above a counter. One
// link is followed by other data, and the other is the last word of its block.
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORKERS = 2 };

struct link {
    uint64_t version : 16, waiter : 48;
};

static struct lists {
    struct link readers;
    long capacity;
    struct link writers;
} *volatile lists;

static pthread_t threads[WORKERS];

static void *park(void *link)
{
    sem_t *woken = malloc(sizeof *woken);
    sem_init(woken, 0, 0);
    *(volatile struct link *)link = (struct link){1, (uintptr_t)woken};
    sem_wait(woken);
    return NULL;
}

int main(int argc, char **argv)
{
    lists = malloc(sizeof *lists);
    lists->capacity = -1;
    for (int i = 0; i < WORKERS; i++) {
        struct link *link = i ? &lists->writers : &lists->readers;
        pthread_create(&threads[i], NULL, park, link); // created-here
    }
    usleep(100 * 1000);
    if (argc > 1 && strcmp(argv[1], "wake") == 0) {
        sem_post((sem_t *)(uintptr_t)lists->readers.waiter);
        sem_post((sem_t *)(uintptr_t)lists->writers.waiter);
        for (int i = 0; i < WORKERS; i++)
            pthread_join(threads[i], NULL);
    }
    return 0;
}
