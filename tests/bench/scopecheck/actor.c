#include "scene.h"

#include "../clock.h"
#include "support/fixture.h"
#include "tree.h"

#include <sys/mman.h>
#include <sys/prctl.h>

enum { STACK_BYTES = 128 << 10, TICK_MICROSECONDS = 100 };

struct link {
    sem_t never;
};

static struct scene *scene;
static sem_t published;
static struct link *volatile newest;

static void *wait_in_block(void *index)
{
    struct link *volatile previous = newest;
    struct link *link = calloc(1, sizeof *link);
    require(link);
    sem_init(&link->never, 0, 0);
    scene->tids[(intptr_t)index] = gettid();
    if (scene->chained)
        newest = link;
    sem_post(&published);
    sem_wait(&link->never);
    return previous;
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

static _Noreturn void perform(int ready)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_PTRACER, getppid()); /* under Yama, admits the checker that our parent starts */
    scene->nodes = tree_grow(scene->megabytes, scene->shuffled);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sem_init(&published, 0, 0);
    for (intptr_t i = 0; i < scene->threads; i++) {
        pthread_t thread;
        require(!pthread_create(&thread, &attributes, wait_in_block, (void *)i));
        sem_wait(&published);
    }
    await_others_asleep();
    if (scene->ticking)
        start(tick, (void *)1);
    require(write(ready, "", 1) == 1);
    (scene->ticking ? tick : idle)(NULL);
    abort();
}

struct scene *scene_start(const struct scene *wanted)
{
    scene = mmap(NULL, sizeof *scene + wanted->threads * sizeof(pid_t), PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int ready[2];
    require(scene != MAP_FAILED && !pipe(ready));
    memcpy(scene, wanted, sizeof *scene);
    pid_t pid = fork();
    if (pid == 0)
        perform(ready[1]);
    close(ready[1]);
    char byte;
    require(pid > 0 && read(ready[0], &byte, 1) == 1);
    close(ready[0]);
    scene->pid = pid;
    return scene;
}
