// expect: leaked=1 unjoined=0 outlived=0
// A thread calls pthread_exit() while holding the global registry mutex; the next thread to
// need the registry waits for an owner that no longer exists.
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static int registered;

static void *register_plugin(void *arg)
{
    const char *name = arg;
    pthread_mutex_lock(&registry_lock);
    if (name[0] == '\0') {
#ifdef FIXED
        pthread_mutex_unlock(&registry_lock);
#endif
        pthread_exit(NULL);
    }
    registered++;
    pthread_mutex_unlock(&registry_lock);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    pthread_t first, second;
    pthread_create(&first, NULL, register_plugin, "");
    pthread_join(first, NULL);

    pthread_create(&second, NULL, register_plugin, "gzip"); // created-here
#ifdef FIXED
    pthread_join(second, NULL);
#endif
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
