// expect: leaked=2 unjoined=1 outlived=1
// A request handler starts four tasks, then rejects the request and returns: the two lookups
// wait for ever to hand over their rows, the audit is never joined, the upload keeps going.
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct reply {
    sem_t ready, taken;
    int row;
};

struct upload {
    atomic_bool cancelled;
};

static void *lookup_task(void *arg)
{
    struct reply *r = arg;
    r->row = 42;
    sem_post(&r->ready);
    sem_wait(&r->taken);
    return NULL;
}

static void *audit_task(void *arg)
{
    const char *path = arg;
    return (void *)(uintptr_t)strlen(path);
}

static void *upload_task(void *arg)
{
    struct upload *u = arg;
    for (int chunk = 0; chunk < 6000 && !atomic_load(&u->cancelled); chunk++)
        usleep(10 * 1000);
    return NULL;
}

static int handle_request(char *path)
{
    pthread_t lookups[2], audit, uploader;
    struct reply *replies = calloc(2, sizeof *replies);
    struct upload *upload = calloc(1, sizeof *upload);

    for (int i = 0; i < 2; i++) {
        sem_init(&replies[i].ready, 0, 0);
        sem_init(&replies[i].taken, 0, 0);
        pthread_create(&lookups[i], NULL, lookup_task, &replies[i]); // created-here
    }
    pthread_create(&audit, NULL, audit_task, path);       // created-here
    pthread_create(&uploader, NULL, upload_task, upload); // created-here

    int status = 200;
    if (strcmp(path, "/admin") == 0) {
#ifdef FIXED
        status = 403;
        atomic_store(&upload->cancelled, true);
#else
        return 403;
#endif
    }

    for (int i = 0; i < 2; i++) {
        sem_wait(&replies[i].ready);
        sem_post(&replies[i].taken);
        pthread_join(lookups[i], NULL);
    }
    pthread_join(audit, NULL);
    pthread_join(uploader, NULL);
    free(upload);
    free(replies);
    return status;
}

static __attribute__((noinline)) void scenario(void)
{
    handle_request("/admin");
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
