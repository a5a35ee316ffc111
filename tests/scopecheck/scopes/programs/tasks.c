/* Usage: tasks MODE leak|clean [join|pause]
 * Blocks libscope's tasks under a second thread, then exits or waits. In the clean twin, something
 * could still end every wait. */
#include "twins.h"

#include <scope.h>
#include <sys/prctl.h>

#define FAR_OFF SCOPE_SECONDS(100000)

static scope_fn *job;
static struct scope_options server_options = {sizeof server_options, .name = "server"};
static struct scope_options request_options = {sizeof request_options, .name = "request"};
static struct scope_task_options job_options = {sizeof job_options, .name = "fetch"};
static bool publishes_scope, has_runner, has_lock;

static void *volatile published;
static struct scope_interrupt interrupt;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t started, all_started;

static int wait_on_semaphore(struct scope *s, void *unused)
{
    sem_post(&started);
    wait_in_heap(leaking ? NULL : (void *)&published);
    return 0;
}

static void post(void *semaphore)
{
    sem_post(semaphore);
}

static int wait_with_callback(struct scope *s, void *unused)
{
    sem_t *semaphore = scope_alloc(s, sizeof *semaphore);
    require(!sem_init(semaphore, 0, 0) && (leaking || !scope_on_cancel(post, semaphore)));
    sem_post(&started);
    return sem_wait(semaphore);
}

static int receive(struct scope *s, void *unused)
{
    SCOPE_CHANNEL(int) channel;
    int item;
    scope_channel_open(s, &channel, 1, NULL);
    sem_post(&started);
    return scope_receive(channel, &item);
}

static int receive_published(struct scope *s, void *unused)
{
    SCOPE_CHANNEL(int) channel;
    int item;
    scope_channel_open(s, &channel, 1, NULL);
    published = leaking ? NULL : channel.channel_;
    sem_post(&started);
    return scope_receive(channel, &item);
}

static int sleep_for_ever(struct scope *s, void *unused)
{
    sem_post(&started);
    return scope_sleep(SCOPE_FOREVER);
}

static int take_lock(struct scope *s, void *unused)
{
    sem_post(&started);
    return leaking ? pthread_mutex_lock(&table_lock) : pause();
}

static int run_on(struct scope *s, void *unused)
{
    sem_post(&started);
    return pause();
}

/* Waiting keeps the owner from running the tasks itself. */
static int request(struct scope *s, void *unused)
{
    if (has_lock)
        pthread_mutex_lock(&table_lock);
    scope_spawn(s, job, NULL, &job_options);
    sem_wait(&started);
    if (has_runner) {
        scope_go(s, run_on, NULL);
        sem_wait(&started);
    }
    return sem_post(&all_started);
}

static int server(struct scope *s, void *unused)
{
    if (publishes_scope)
        published = s;
    return scope_run(request, NULL, &request_options);
}

static void *serve(void *unused)
{
    require(scope_run(server, NULL, &server_options) == 0);
    return NULL;
}

#define MODE(name, task, ...) \
    static void name(void)    \
    {                         \
        job = task;           \
        __VA_ARGS__;          \
    }

MODE(foreign_wait, wait_on_semaphore)
MODE(foreign_wait_with_deadline, wait_on_semaphore, request_options.timeout = FAR_OFF)
MODE(foreign_wait_with_sibling, wait_on_semaphore, has_runner = true)
MODE(dedicated, wait_on_semaphore, job_options.dedicated = true)
MODE(callback, wait_with_callback, server_options.timeout = FAR_OFF)
MODE(channel, receive_published)
MODE(deadline, receive, server_options.timeout = leaking ? 0 : FAR_OFF)
MODE(shield, receive, server_options.timeout = FAR_OFF, request_options.shield = leaking)
MODE(interruptible, receive, server_options.interrupt = &interrupt,
     request_options.shield = leaking)
MODE(cancellable, receive, publishes_scope = !leaking)
MODE(sibling, receive, has_runner = !leaking)
MODE(handle, receive, job_options.handle = leaking ? NULL : (struct scope_task **)&published)
MODE(sleep_with_deadline, sleep_for_ever, server_options.timeout = leaking ? 0 : FAR_OFF)
MODE(sleep_with_interrupt, sleep_for_ever, server_options.interrupt = leaking ? NULL : &interrupt)
MODE(cycle, take_lock, has_lock = true)

int main(int argc, char **argv)
{
#define ROW(name)   \
    {               \
#name, name \
    }
    static const struct mode modes[] = {
        ROW(foreign_wait),
        ROW(foreign_wait_with_deadline),
        ROW(foreign_wait_with_sibling),
        ROW(dedicated),
        ROW(callback),
        ROW(channel),
        ROW(deadline),
        ROW(shield),
        ROW(interruptible),
        ROW(cancellable),
        ROW(sibling),
        ROW(handle),
        ROW(sleep_with_deadline),
        ROW(sleep_with_interrupt),
        ROW(cycle),
        {0},
    };
    run_twin(modes, argc, argv);
    sem_init(&started, 0, 0);
    sem_init(&all_started, 0, 0);
    pthread_t thread = start(serve, NULL);
    sem_wait(&all_started);
    await_others_asleep();
    prctl(PR_SET_PTRACER, getppid()); /* under Yama, admits the test's --pid */
    say("resting");
    if (argc > 3 && strcmp(argv[3], "join") == 0)
        pthread_join(thread, NULL);
    else if (argc > 3)
        pause();
}
