// expect: leaked=0 unjoined=0 outlived=1
// The worker has posted its request to the main loop by writing the pointer into a pipe, where
// it is still unread.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct request {
    sem_t answered;
    pthread_t sender;
};

static int inbox[2];

static void *ask(void *arg)
{
    struct request *r = calloc(1, sizeof *r);
    sem_init(&r->answered, 0, 0);
    r->sender = pthread_self();
    if (write(inbox[1], &r, sizeof r) != sizeof r)
        abort();
    sem_wait(&r->answered);
    return arg;
}

static __attribute__((noinline)) void scenario(void)
{
    pthread_t thread;
    if (pipe(inbox) || pthread_create(&thread, NULL, ask, NULL)) // created-here
        abort();
}

int main(int argc, char **argv)
{
    scenario();
    usleep(100 * 1000);
    if (argc > 1 && strcmp(argv[1], "wake") == 0) {
        struct request *r;
        if (read(inbox[0], &r, sizeof r) != sizeof r)
            abort();
        sem_post(&r->answered);
        pthread_join(r->sender, NULL);
    }
    return 0;
}
