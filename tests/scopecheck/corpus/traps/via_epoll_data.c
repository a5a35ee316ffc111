// expect: leaked=0 unjoined=0 outlived=1
// The connection's worker can still be woken: the only other pointer to the connection is held
// by the kernel, as the data.ptr of an epoll registration.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct connection {
    sem_t readable;
    pthread_t thread;
};

static int poll_fd, event_fd;

static void *serve(void *arg)
{
    struct connection *c = arg;
    sem_wait(&c->readable);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    poll_fd = epoll_create1(EPOLL_CLOEXEC);
    event_fd = eventfd(0, EFD_CLOEXEC);

    struct connection *c = calloc(1, sizeof *c);
    sem_init(&c->readable, 0, 0);
    pthread_create(&c->thread, NULL, serve, c); // created-here

    struct epoll_event interest = {.events = EPOLLIN, .data.ptr = c};
    if (epoll_ctl(poll_fd, EPOLL_CTL_ADD, event_fd, &interest) != 0)
        abort();
}

static void wake(void)
{
    struct epoll_event ready;
    if (eventfd_write(event_fd, 1) != 0 || epoll_wait(poll_fd, &ready, 1, -1) != 1)
        abort();
    struct connection *c = ready.data.ptr;
    sem_post(&c->readable);
    pthread_join(c->thread, NULL);
}

int main(int argc, char **argv)
{
    scenario();
    usleep(100 * 1000);
    if (argc > 1 && strcmp(argv[1], "wake") == 0)
        wake();
    return 0;
}
