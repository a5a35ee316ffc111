/* Usage: actor SCENE-FILE
 * Builds the scene that inspect has described. */
#include "../clock.h"
#include "scene.h"
#include "scopecheck.h"
#include "sites.h"
#include "support/fixture.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#pragma weak scopecheck_profile

enum { STACK_BYTES = 128 << 10, TICK_MICROSECONDS = 100, SPARSE_STRIDE = 100 << 20 };

struct link {
    sem_t never;
};

static struct scene *scene;
static sem_t published;
static struct link *volatile newest;

static NOINLINE int descend(int depth, void (*next)(void *), void *index)
{
    volatile int frame = depth;
    if (depth)
        descend(depth - 1, next, index);
    else
        sites[(intptr_t)index % scene->sites](next, index);
    return frame;
}

static void wait_in_block(void *index)
{
    struct link *volatile previous = newest;
    struct link *link = calloc(1, sizeof *link);
    require(link);
    sem_init(&link->never, 0, 0);
    scene->tids[(intptr_t)index] = gettid();
    if (scene->chained)
        newest = link;
    if (scene->tree.list)
        tree_hang(link);
    sem_post(&published);
    if (!scene->unjoined)
        sem_wait(&link->never);
    (void)previous;
}

static void *run_waiter(void *index)
{
    descend(scene->depth, wait_in_block, index);
    return NULL;
}

static void start_waiter(void *index)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    require(!pthread_create(&thread, &attributes, run_waiter, index));
    sem_wait(&published);
}

static void *tick(void *index)
{
    _Atomic double *longest = &scene->longest_gap_ns[(intptr_t)index];
    for (double before = now_ns();;) {
        usleep(TICK_MICROSECONDS);
        double now = now_ns();
        if (now - before > *longest)
            *longest = now - before;
        before = now;
    }
    return NULL;
}

static void map_sparsely(size_t size)
{
    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(bytes != MAP_FAILED);
    for (size_t at = 0; at < size; at += SPARSE_STRIDE)
        bytes[at] = 1;
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_PTRACER, getppid()); /* under Yama, admits the checker that our parent starts */
    int fd = argc == 2 ? open(argv[1], O_RDWR) : -1;
    scene = mmap(NULL, lseek(fd, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    require(scene != MAP_FAILED && scene->sites > 0 && scene->sites <= SITES);

    scene->nodes = tree_grow(&scene->tree);
    if (scene->sparse_gigabytes)
        map_sparsely((size_t)scene->sparse_gigabytes << 30);
    sem_init(&published, 0, 0);
    for (intptr_t i = 0; i < scene->threads; i++)
        descend(scene->depth, start_waiter, (void *)i);
    await_others_asleep();

    scene->start_ns = now_ns();
    if (scene->profiles) {
        require(scopecheck_profile &&
                scopecheck_profile(STDOUT_FILENO, SCOPECHECK_JSON) == scene->threads);
        scene->end_ns = now_ns();
    }
    if (scene->exits)
        return 0;
    if (scene->ticking)
        start(tick, (void *)1);
    say("ready");
    (scene->ticking ? tick : idle)(NULL);
}
