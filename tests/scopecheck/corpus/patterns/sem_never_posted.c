// expect: leaked=1 unjoined=0 outlived=0
// Failed queries do not give their connection back to the pool. After two failures the
// semaphore is empty for good and the next client waits for ever.
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CONNECTIONS = 2 };

struct pool {
    sem_t idle;
    int served;
};

static bool run_query(struct pool *p, const char *sql)
{
    sem_wait(&p->idle);
    if (strchr(sql, ';') == NULL) {
#ifdef FIXED
        sem_post(&p->idle);
#endif
        return false;
    }
    p->served++;
    sem_post(&p->idle);
    return true;
}

static void *client(void *arg)
{
    run_query(arg, "select 1;");
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    struct pool *p = calloc(1, sizeof *p);
    sem_init(&p->idle, 0, CONNECTIONS);
    for (int i = 0; i < CONNECTIONS; i++)
        run_query(p, "select");

    pthread_t thread;
    pthread_create(&thread, NULL, client, p); // created-here
#ifdef FIXED
    pthread_join(thread, NULL);
    free(p);
#endif
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
