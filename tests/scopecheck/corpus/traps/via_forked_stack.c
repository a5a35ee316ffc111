// expect: leaked=0 unjoined=0 outlived=1
// The child's worker can still be woken: a global leads to its semaphore, through a variable on the
// stack of a thread that only the parent has.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct worker {
    pthread_t thread;
    sem_t go;
};

static struct worker **volatile current;
static pthread_barrier_t step;

static void *lend_variable(void *arg)
{
    struct worker *worker = NULL;
    current = &worker;
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    current = NULL;
    return arg;
}

static void *work(void *arg)
{
    struct worker *w = arg;
    sem_wait(&w->go);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    // Much smaller than the lender's stack, which glibc would otherwise use again.
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 * 1024);
    struct worker *w = calloc(1, sizeof *w);
    sem_init(&w->go, 0, 0);
    pthread_create(&w->thread, &small, work, w); // created-here
    *current = w;
}

static void wake(void)
{
    sem_post(&(*current)->go);
    pthread_join((*current)->thread, NULL);
}

int main(int argc, char **argv)
{
    pthread_t lender;
    pthread_barrier_init(&step, NULL, 2);
    if (pthread_create(&lender, NULL, lend_variable, NULL))
        abort();
    pthread_barrier_wait(&step);
    if (fork() != 0) {
        pthread_barrier_wait(&step);
        pthread_join(lender, NULL);
        return wait(NULL) < 0;
    }

    scenario();
    usleep(100 * 1000);
    if (argc > 1 && strcmp(argv[1], "wake") == 0)
        wake();
    return 0;
}
