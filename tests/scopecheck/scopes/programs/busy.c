/* Usage: busy CHECKS
 * Takes leak profiles while tasks block and wake each other in every way that libscope has. */
#include "support/fixture.h"

#include <errno.h>
#include <scope.h>
#include <scopecheck.h>

typedef SCOPE_CHANNEL(int) channel;

static bool stopping;

static void dawdle(void)
{
    static _Thread_local unsigned seed;
    if (rand_r(&seed) % 2)
        usleep(rand_r(&seed) % 300);
}

static int produce(struct scope *s, void *items)
{
    for (int i = 0; i < 4; i++) {
        dawdle();
        scope_send(*(channel *)items, &i);
    }
    scope_channel_close(*(channel *)items);
    return 0;
}

static int consume(struct scope *s, void *items, int *sum)
{
    for (int item; scope_receive(*(channel *)items, &item) == 0; dawdle())
        *sum += item;
    return 0;
}

static int pipeline(struct scope *s, void *unused)
{
    channel items;
    SCOPE_FUTURE(int) total;
    int sum;
    require(!scope_channel_open(s, &items, 1, NULL));
    scope_async(s, &total, consume, &items, SCOPE_TASK(.copy = sizeof items));
    scope_spawn(s, produce, &items, SCOPE_TASK(.copy = sizeof items, .dedicated = true));
    return scope_await(total, &sum);
}

static int sleep_for_ever(struct scope *s, void *unused)
{
    return scope_sleep(SCOPE_FOREVER);
}

static int receive_nothing(struct scope *s, void *unused)
{
    channel items;
    int item;
    return scope_channel_open(s, &items, 1, NULL) ?: scope_receive(items, &item);
}

static void post(void *semaphore)
{
    sem_post(semaphore);
}

static int await_callback(struct scope *s, void *unused)
{
    sem_t *semaphore = scope_alloc(s, sizeof *semaphore);
    require(!sem_init(semaphore, 0, 0) && !scope_on_cancel(post, semaphore));
    return sem_wait(semaphore);
}

static int await_cancellation(struct scope *s, void *options)
{
    scope_spawn(s, sleep_for_ever, NULL, options);
    scope_spawn(s, receive_nothing, NULL, options);
    return scope_spawn(s, await_callback, NULL, options);
}

static int nest(struct scope *s, void *unused)
{
    return scope_run(await_cancellation, NULL, NULL);
}

static int fail_soon(struct scope *s, void *unused)
{
    dawdle();
    return 1;
}

static int cancelled_by_sibling(struct scope *s, void *unused)
{
    scope_go(s, nest, NULL);
    return scope_go(s, fail_soon, NULL);
}

static int with_daemons(struct scope *s, void *unused)
{
    await_cancellation(s, (void *)SCOPE_TASK(.daemon = true));
    return scope_go(s, fail_soon, NULL);
}

static int many(struct scope *s, void *unused)
{
    for (int i = 0; i < 4; i++)
        scope_go(s, fail_soon, NULL);
    return 0;
}

static void *work(void *unused)
{
    while (!__atomic_load_n(&stopping, __ATOMIC_RELAXED)) {
        require(scope_run(pipeline, NULL, NULL) != EINVAL);
        require(scope_run(nest, NULL, SCOPE_OPTIONS(.timeout = SCOPE_MS(1))) != EINVAL);
        require(scope_run(cancelled_by_sibling, NULL, NULL) != EINVAL);
        require(scope_run(with_daemons, NULL, SCOPE_OPTIONS(.policy = SCOPE_SUPERVISE)) != EINVAL);
        require(
            scope_run(many, NULL, SCOPE_OPTIONS(.policy = SCOPE_SUPERVISE, .max_concurrency = 1)) !=
            EINVAL);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    FILE *report = tmpfile();
    require(argc == 2 && report);
    pthread_t threads[] = {start(work, NULL), start(work, NULL)};
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        dawdle();
        require(lseek(fileno(report), 0, SEEK_SET) == 0 && !ftruncate(fileno(report), 0));
        if (scopecheck_profile(fileno(report), SCOPECHECK_TEXT) == 0)
            continue;
        rewind(report);
        for (int byte; (byte = getc(report)) != EOF;)
            putc(byte, stderr);
        _exit(EXIT_FAILURE);
    }
    __atomic_store_n(&stopping, true, __ATOMIC_RELAXED);
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++)
        pthread_join(threads[i], NULL);
}
