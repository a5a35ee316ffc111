/* The process that the fuzzers start from: a little of all that the analyser reads. It prints a
 * line when it has settled, and stays until it is killed. */
#include "scopecheck/fixtures/stuck.h"

#include <errno.h>
#include <scope.h>
#include <scopecheck.h>
#include <sys/prctl.h>

enum { STACK_BYTES = 64 << 10, BIG_BYTES = 256 << 10, BLOCKS = 24, CHAIN = 4 };

static void *volatile kept[BLOCKS], *volatile chain;
static pthread_mutex_t abandoned = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static sem_t task_started;
static _Thread_local sem_t own_semaphore;
static _Alignas(64) char supplied_stack[STACK_BYTES];

/* Fills a thread's cache, a fast bin and the unsorted bin. */
static void churn(void)
{
    void *volatile blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(i % 4 ? 24 : 1100);
    for (int i = 0; i < BLOCKS; i++)
        if (i % 5)
            free(blocks[i]);
        else
            kept[i] = blocks[i];
}

static void wait_on(void *semaphore)
{
    churn();
    require(semaphore && !sem_init(semaphore, 0, 0));
    sem_wait(semaphore);
}

static void *wait_in_big_chunk(void *unused)
{
    void *block = malloc(BIG_BYTES);
    wait_on(block);
    free(block);
    return unused;
}

static void *wait_in_frame(void *unused)
{
    sem_t semaphore;
    wait_on(&semaphore);
    return unused;
}

static void *wait_in_tls(void *unused)
{
    wait_on(&own_semaphore);
    return unused;
}

static void *wait_on_condition(void *unused)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t *condition = calloc(1, sizeof(pthread_cond_t));
    pthread_mutex_lock(&mutex);
    pthread_cond_wait(condition, &mutex);
    free(condition);
    return unused;
}

static void *take_mutex(void *mutex)
{
    pthread_mutex_lock(mutex);
    return NULL;
}

static void *take_rwlock(void *lock)
{
    pthread_rwlock_wrlock(lock);
    return NULL;
}

static void never_finish(void)
{
    wait_in_heap(NULL);
}

static void *call_once(void *unused)
{
    pthread_once(&once, never_finish);
    return unused;
}

static void *join(void *thread)
{
    pthread_join((pthread_t)thread, NULL);
    return NULL;
}

static int stuck_task(struct scope *s, void *unused)
{
    (void)s;
    sem_post(&task_started);
    return wait_in_heap(unused) != NULL;
}

static int leave_thread(struct scope *s, void *unused)
{
    (void)s;
    start(idle, unused);
    return 0;
}

static int receive_for_ever(struct scope *s, void *unused)
{
    int item;
    SCOPE_CHANNEL(int) channel;
    require(!scope_run(leave_thread, unused, SCOPE_OPTIONS(.name = "ended")));
    require(!scope_channel_open(s, &channel, 1, NULL));
    sem_post(&task_started);
    return scope_receive(channel, &item);
}

static int spawn_tasks(struct scope *s, void *unused)
{
    return scope_go(s, stuck_task, unused) ?: scope_go(s, receive_for_ever, unused);
}

static void *run_scope(void *unused)
{
    scopecheck_begin("region");
    return (void *)(intptr_t)scope_run(spawn_tasks, unused, SCOPE_OPTIONS(.name = "outer"));
}

static void *end_of_chain(void)
{
    void *volatile *link = &chain;
    for (int i = 0; i < CHAIN; i++)
        link = *link = calloc(1, 64);
    return (void *)link;
}

int main(void)
{
    require(!prctl(PR_SET_PDEATHSIG, SIGKILL));
    require(!prctl(PR_SET_PTRACER, getppid()) || errno == EINVAL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_setattr_default_np(&attributes);

    sem_init(&task_started, 0, 0);
    churn();
    kept[1] = malloc(BIG_BYTES);
    pthread_rwlock_wrlock(&written);
    pthread_t in_cycle = start_cycle(), thread;
    const struct {
        void *(*routine)(void *);
        void *argument;
    } threads[] = {
        {wait_in_heap, NULL},      {wait_in_heap, end_of_chain()},
        {wait_in_big_chunk, NULL}, {wait_in_frame, NULL},
        {wait_in_tls, NULL},       {wait_on_condition, NULL},
        {take_mutex, &abandoned},  {take_mutex, &abandoned},
        {take_rwlock, &written},   {call_once, NULL},
        {call_once, NULL},         {join, (void *)in_cycle},
        {run_scope, NULL},
    };
    /* One at a time, so that runs have the same layout and a fault can be replayed. */
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++) {
        await_others_asleep();
        start(threads[i].routine, threads[i].argument);
    }
    sem_wait(&task_started);
    sem_wait(&task_started);
    pthread_attr_setstack(&attributes, supplied_stack, sizeof supplied_stack);
    require(!pthread_create(&thread, &attributes, idle, NULL));
    pthread_join(start(finish, NULL), NULL);

    /* A program that can cancel makes its threads' handles matter. */
    if (!kept[1])
        pthread_cancel(thread);
    await_others_asleep();
    say("ready");
    idle(NULL);
}
