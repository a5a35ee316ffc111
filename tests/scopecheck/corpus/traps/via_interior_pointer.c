// expect: leaked=0 unjoined=0 outlived=2
// Two idle clients can still be woken: an intrusive list points at a link 8 KiB into each
// client, far from the semaphore at its start.
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct link {
    struct link *next;
};

struct client {
    sem_t input;
    pthread_t thread;
    char buffer[8192];
    struct link link;
};

static struct link *clients;

static void *run_client(void *arg)
{
    struct client *s = arg;
    sem_wait(&s->input);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    for (int i = 0; i < 2; i++) {
        struct client *s = calloc(1, sizeof *s);
        sem_init(&s->input, 0, 0);
        pthread_create(&s->thread, NULL, run_client, s); // created-here
        s->link.next = clients;
        clients = &s->link;
    }
}

static void wake(void)
{
    for (struct link *l = clients; l != NULL; l = l->next) {
        struct client *s = (struct client *)((char *)l - offsetof(struct client, link));
        sem_post(&s->input);
        pthread_join(s->thread, NULL);
    }
}

int main(int argc, char **argv)
{
    scenario();
    usleep(100 * 1000);
    if (argc > 1 && strcmp(argv[1], "wake") == 0)
        wake();
    return 0;
}
