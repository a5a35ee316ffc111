// expect: leaked=0 unjoined=0 outlived=1
// The worker waits on a process-shared semaphore in a MAP_SHARED file. Nobody else keeps that
// address, but anyone who maps the file again can post it.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct shared {
    sem_t go;
    pthread_t thread;
};

static int shared_fd;

static struct shared *map_shared(void)
{
    void *p = mmap(NULL, sizeof(struct shared), PROT_READ | PROT_WRITE, MAP_SHARED, shared_fd, 0);
    if (p == MAP_FAILED)
        abort();
    return p;
}

static void *work(void *arg)
{
    struct shared *s = arg;
    sem_wait(&s->go);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    shared_fd = memfd_create("doorbell", MFD_CLOEXEC);
    if (shared_fd < 0 || ftruncate(shared_fd, sizeof(struct shared)) != 0)
        abort();

    struct shared *s = map_shared();
    sem_init(&s->go, 1, 0);
    pthread_t thread;
    pthread_create(&thread, NULL, work, s); // created-here
    s->thread = thread;
}

static void wake(void)
{
    struct shared *second_view = map_shared();
    sem_post(&second_view->go);
    pthread_join(second_view->thread, NULL);
}

int main(int argc, char **argv)
{
    scenario();
    usleep(100 * 1000);
    if (argc > 1 && strcmp(argv[1], "wake") == 0)
        wake();
    return 0;
}
