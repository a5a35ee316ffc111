// expect: leaked=1 unjoined=0 outlived=0
// log_write() holds the global log mutex and calls log_rotate(), which takes it again: the
// thread waits for itself.
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static size_t log_size;

static void log_rotate(void)
{
    pthread_mutex_lock(&log_lock);
    log_size = 0;
    pthread_mutex_unlock(&log_lock);
}

static void log_write(const char *line)
{
    pthread_mutex_lock(&log_lock);
    log_size += strlen(line);
    bool full = log_size > 32;
#ifdef FIXED
    pthread_mutex_unlock(&log_lock);
    if (full)
        log_rotate();
#else
    if (full)
        log_rotate();
    pthread_mutex_unlock(&log_lock);
#endif
}

static void *service(void *arg)
{
    (void)arg;
    for (int i = 0; i < 5; i++)
        log_write("request served");
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, service, NULL); // created-here
#ifdef FIXED
    pthread_join(thread, NULL);
#endif
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
