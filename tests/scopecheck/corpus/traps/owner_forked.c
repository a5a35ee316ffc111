// expect: leaked=0 unjoined=0 outlived=1
// The mutex still names the parent's thread as its owner, but that thread lives on as the child's
// first thread and can unlock it.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;

static void *read_state(void *arg)
{
    pthread_mutex_lock(&state_lock);
    pthread_mutex_unlock(&state_lock);
    return arg;
}

int main(int argc, char **argv)
{
    pthread_mutex_lock(&state_lock);
    if (fork() != 0) {
        pthread_mutex_unlock(&state_lock);
        return wait(NULL) < 0;
    }

    pthread_t reader;
    if (pthread_create(&reader, NULL, read_state, NULL)) // created-here
        abort();
    usleep(100 * 1000);
    if (argc > 1 && strcmp(argv[1], "wake") == 0) {
        pthread_mutex_unlock(&state_lock);
        pthread_join(reader, NULL);
    }
    return 0;
}
