// expect: leaked=1 unjoined=2 outlived=0
// The wait group is raised once per file but empty files get no worker, so the coordinator
// waits for ever and never joins the two workers that did finish.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { FILES = 3 };

struct waitgroup {
    pthread_mutex_t lock;
    pthread_cond_t drained;
    int count;
};

static void waitgroup_add(struct waitgroup *wg, int delta)
{
    pthread_mutex_lock(&wg->lock);
    wg->count += delta;
    if (wg->count == 0)
        pthread_cond_broadcast(&wg->drained);
    pthread_mutex_unlock(&wg->lock);
}

static void waitgroup_wait(struct waitgroup *wg)
{
    pthread_mutex_lock(&wg->lock);
    while (wg->count > 0)
        pthread_cond_wait(&wg->drained, &wg->lock);
    pthread_mutex_unlock(&wg->lock);
}

static void *compress_file(void *arg)
{
    waitgroup_add(arg, -1);
    return NULL;
}

static void *coordinator(void *arg)
{
    (void)arg;
    const int sizes[FILES] = {300, 0, 80};
    struct waitgroup *wg = calloc(1, sizeof *wg);
    pthread_mutex_init(&wg->lock, NULL);
    pthread_cond_init(&wg->drained, NULL);

    pthread_t workers[FILES];
    int started = 0;
    waitgroup_add(wg, FILES);
    for (int i = 0; i < FILES; i++) {
        if (sizes[i] == 0) {
#ifdef FIXED
            waitgroup_add(wg, -1);
#endif
            continue;
        }
        pthread_create(&workers[started++], NULL, compress_file, wg); // created-here
    }
    waitgroup_wait(wg);
    while (started > 0)
        pthread_join(workers[--started], NULL);
    free(wg);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, coordinator, NULL); // created-here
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
