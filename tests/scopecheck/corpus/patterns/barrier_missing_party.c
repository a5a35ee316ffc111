// expect: leaked=3 unjoined=1 outlived=0
// The worker that is dealt no rows returns without visiting the four-party barrier, so the
// other three wait there for ever.
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

enum { WORKERS = 4, ROWS = 3 };

struct grid {
    pthread_barrier_t pass_done;
    atomic_int next_row;
    int rows[ROWS];
};

static void *worker(void *arg)
{
    struct grid *g = arg;
    int row = atomic_fetch_add(&g->next_row, 1);
    if (row >= ROWS) {
#ifdef FIXED
        pthread_barrier_wait(&g->pass_done);
#endif
        return NULL;
    }
    g->rows[row] = row * row;
    pthread_barrier_wait(&g->pass_done);
    return (void *)(intptr_t)g->rows[(row + 1) % ROWS];
}

static __attribute__((noinline)) void scenario(void)
{
    struct grid *g = calloc(1, sizeof *g);
    pthread_barrier_init(&g->pass_done, NULL, WORKERS);

    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, worker, g); // created-here
#ifdef FIXED
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    free(g);
#endif
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
