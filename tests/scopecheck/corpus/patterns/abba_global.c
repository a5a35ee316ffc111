// expect: leaked=2 unjoined=0 outlived=0
// One thread locks the cache and then the disk, the other the disk and then the cache. Both
// mutexes are globals.
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t disk_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_started;
static int cached_pages = 8, stored_pages;

static void *write_back(void *arg)
{
    (void)arg;
    pthread_mutex_lock(&cache_lock);
    pthread_barrier_wait(&both_started);
    pthread_mutex_lock(&disk_lock);
    cached_pages--;
    stored_pages++;
    pthread_mutex_unlock(&disk_lock);
    pthread_mutex_unlock(&cache_lock);
    return NULL;
}

static void *read_ahead(void *arg)
{
    (void)arg;
#ifdef FIXED
    pthread_barrier_wait(&both_started);
    pthread_mutex_lock(&cache_lock);
    pthread_mutex_lock(&disk_lock);
#else
    pthread_mutex_lock(&disk_lock);
    pthread_barrier_wait(&both_started);
    pthread_mutex_lock(&cache_lock);
#endif
    cached_pages += stored_pages;
    pthread_mutex_unlock(&cache_lock);
    pthread_mutex_unlock(&disk_lock);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    pthread_t writer, reader;
    pthread_barrier_init(&both_started, NULL, 2);
    pthread_create(&writer, NULL, write_back, NULL); // created-here
    pthread_create(&reader, NULL, read_ahead, NULL); // created-here
#ifdef FIXED
    pthread_join(writer, NULL);
    pthread_join(reader, NULL);
#endif
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
