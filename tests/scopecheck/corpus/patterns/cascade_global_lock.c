// expect: leaked=3 unjoined=0 outlived=0
// A migration holds the global schema mutex while awaiting an approval that is never given.
// A backup waits for that mutex, and the backup's uploader waits for the backup.
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t schema_lock = PTHREAD_MUTEX_INITIALIZER;
static int schema_version;

struct migration {
    sem_t started, approved;
};

struct snapshot {
    sem_t taken;
    int version;
};

static void *migrate(void *arg)
{
    struct migration *m = arg;
    pthread_mutex_lock(&schema_lock);
    sem_post(&m->started);
    sem_wait(&m->approved);
    schema_version++;
    pthread_mutex_unlock(&schema_lock);
    return NULL;
}

static void *upload(void *arg)
{
    struct snapshot *s = arg;
    sem_wait(&s->taken);
    return (void *)(intptr_t)s->version;
}

static void *backup(void *arg)
{
    (void)arg;
    struct snapshot *s = calloc(1, sizeof *s);
    sem_init(&s->taken, 0, 0);

    pthread_t uploader;
    pthread_create(&uploader, NULL, upload, s); // created-here
    pthread_mutex_lock(&schema_lock);
    s->version = schema_version;
    pthread_mutex_unlock(&schema_lock);
    sem_post(&s->taken);
    pthread_join(uploader, NULL);
    free(s);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    struct migration *m = calloc(1, sizeof *m);
    sem_init(&m->started, 0, 0);
    sem_init(&m->approved, 0, 0);

    pthread_t migrator, backer;
    pthread_create(&migrator, NULL, migrate, m); // created-here
    sem_wait(&m->started);
    pthread_create(&backer, NULL, backup, NULL); // created-here
#ifdef FIXED
    sem_post(&m->approved);
    pthread_join(migrator, NULL);
    pthread_join(backer, NULL);
    free(m);
#endif
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
