// expect: leaked=1 unjoined=0 outlived=0
// A thread waits on a completion that lives on its own stack, ignoring that the write was
// refused and so nothing will ever complete it.
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

struct completion {
    pthread_mutex_t lock;
    pthread_cond_t finished;
    bool done;
};

static bool submit_write(const char *data, struct completion *c)
{
    if (strlen(data) > 8)
        return false;
    pthread_mutex_lock(&c->lock);
    c->done = true;
    pthread_cond_signal(&c->finished);
    pthread_mutex_unlock(&c->lock);
    return true;
}

static void *save(void *arg)
{
    struct completion c = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, false};
#ifdef FIXED
    if (!submit_write(arg, &c))
        return NULL;
#else
    submit_write(arg, &c);
#endif
    pthread_mutex_lock(&c.lock);
    while (!c.done)
        pthread_cond_wait(&c.finished, &c.lock);
    pthread_mutex_unlock(&c.lock);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, save, "a record that is too long"); // created-here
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
