// expect: leaked=0 unjoined=0 outlived=1
// Nothing else refers to the worker's condition, and its wait goes on after a handler returns. But
// this handler throws.
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <pthread.h>
#include <unistd.h>

pthread_t keeper;

struct interrupted : std::exception {
};

static void interrupt(int)
{
    throw interrupted();
}

static void *hold_lease(void *arg)
{
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    try {
        for (;;)
            pthread_cond_wait(&never, &lock);
    } catch (const interrupted &) {
        return arg;
    }
}

int main(int argc, char **argv)
{
    signal(SIGUSR1, interrupt);
    if (pthread_create(&keeper, nullptr, hold_lease, nullptr)) // created-here
        abort();
    usleep(100 * 1000);
    if (argc > 1 && strcmp(argv[1], "wake") == 0) {
        pthread_kill(keeper, SIGUSR1);
        pthread_join(keeper, nullptr);
    }
    return 0;
}
