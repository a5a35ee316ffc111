/* Usage: regions MODE leak|clean
 * Uses scopecheck.h, and prints what each call returned. */
#include "twins.h"

#include <errno.h>
#include <scopecheck.h>
#include <sys/wait.h>
#include <time.h>

static void end(struct scopecheck_region *region)
{
    struct scopecheck_findings found;
    errno = EDOM;
    int result = scopecheck_end(region, &found);
    require(errno == EDOM && !result == !found.text[0]);
    require(result < 0 || result == found.leaked + found.unjoined + found.outlived);
    printf("%d ", result);
    fflush(stdout);
    if (result)
        fprintf(stderr, "TEXT %s\n", found.text);
}

static void outlived(void)
{
    struct scopecheck_region *region = scopecheck_begin("request");
    struct helper *helper = start_helper();
    stop_unless_leaking(helper);
    end(region);
    stop_if_leaking(helper);
}

static void unjoined(void)
{
    struct scopecheck_region *region = scopecheck_begin("request");
    pthread_t thread = start(finish, NULL);
    if (!leaking)
        pthread_join(thread, NULL);
    end(region);
}

static void leaked(void)
{
    struct scopecheck_region *region = scopecheck_begin("request");
    pthread_t thread = start(leaking ? wait_in_heap : finish, NULL);
    pthread_detach(thread);
    end(region);
}

static void *start_grandchild(void *unused)
{
    (void)unused;
    return start_helper();
}

static void indirect(void)
{
    struct scopecheck_region *region = scopecheck_begin("request");
    void *helper;
    pthread_join(start(start_grandchild, NULL), &helper);
    stop_unless_leaking(helper);
    end(region);
}

/* The inner region answers for its thread, and the outer one only for its own. */
static void nested(void)
{
    struct scopecheck_region *outer = scopecheck_begin("outer");
    struct helper *own = start_helper();
    struct scopecheck_region *inner = scopecheck_begin("request");
    stop_unless_leaking(start_helper());
    end(inner);
    stop_helper(own);
    end(outer);
}

static void inner_left_open(void)
{
    struct scopecheck_region *outer = scopecheck_begin("request");
    scopecheck_begin("inner");
    stop_unless_leaking(start_helper());
    end(outer);
}

static pthread_barrier_t both;

static void *run_innocent_test(void *unused)
{
    struct scopecheck_region *region = scopecheck_begin("innocent");
    struct helper *helper = start_helper();
    pthread_barrier_wait(&both);
    pthread_barrier_wait(&both);
    stop_helper(helper);
    end(region);
    return unused;
}

/* Each region ends while the other's thread is alive. */
static void parallel(void)
{
    pthread_barrier_init(&both, NULL, 2);
    pthread_t other = start(run_innocent_test, NULL);
    struct scopecheck_region *region = scopecheck_begin("request");
    struct helper *helper = start_helper();
    pthread_barrier_wait(&both);
    stop_unless_leaking(helper);
    end(region);
    pthread_barrier_wait(&both);
    pthread_join(other, NULL);
}

static void deliberate(void)
{
    struct scopecheck_region *region = scopecheck_begin("request");
    scopecheck_deliberate(start(wait_in_heap, NULL));
    stop_unless_leaking(start_helper());
    end(region);
}

static void ignore_in_region(void)
{
    struct scopecheck_region *region = scopecheck_begin("request");
    start(idle, NULL);
    scopecheck_ignore_current();
    stop_unless_leaking(start_helper());
    end(region);
}

static sem_t fired;

static void on_timer(union sigval value)
{
    if (value.sival_int)
        scopecheck_deliberate(pthread_self());
    sem_post(&fired);
    idle(NULL);
}

/* The C library starts this thread without the shim's knowledge. */
static void start_by_timer(bool marks_itself)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_value.sival_int = marks_itself};
    event.sigev_notify_function = on_timer;
    timer_t timer;
    require(!sem_init(&fired, 0, 0) && !timer_create(CLOCK_MONOTONIC, &event, &timer));
    require(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL));
    sem_wait(&fired);
}

static void ignore_in_process(void)
{
    start(idle, NULL);
    start_by_timer(false);
    scopecheck_ignore_current();
    start_by_timer(true);
    outlived();
}

static void after_fork(void)
{
    struct scopecheck_region *region = scopecheck_begin("request");
    struct helper *parents = start_helper();
    pid_t child = fork();
    if (child == 0) {
        stop_unless_leaking(start_helper());
        end(region);
        _exit(0);
    }
    require(waitpid(child, NULL, 0) == child);
    stop_helper(parents);
    end(region);
}

static void profile(void)
{
    sem_t *reachable = NULL;
    pthread_t thread = start(wait_in_heap, leaking ? NULL : &reachable);
    await_others_asleep();
    const char *format = getenv("FORMAT");
    fprintf(stderr, "%d ",
            scopecheck_profile(STDOUT_FILENO, format ? strtol(format, NULL, 10) : 0));
    if (!leaking)
        require(reachable && !sem_post(reachable) && !pthread_join(thread, NULL));
}

static void *stop_soon(void *flag)
{
    while (!__atomic_exchange_n((bool *)flag, false, __ATOMIC_RELAXED))
        usleep(200);
    return NULL;
}

static bool loaded = true;

static void *make_load(void *unused)
{
    while (__atomic_load_n(&loaded, __ATOMIC_RELAXED))
        continue;
    return unused;
}

static void stopping(void)
{
    enum { ROUNDS = 1000, SPINNERS = 4 };
    static bool stop[ROUNDS];
    pthread_t spinners[SPINNERS];
    for (int i = 0; i < SPINNERS; i++)
        spinners[i] = start(make_load, NULL);
    int reported = 0;
    for (int i = 0; i < ROUNDS; i++) {
        struct scopecheck_region *region = scopecheck_begin("request");
        pthread_detach(start(stop_soon, &stop[i]));
        __atomic_store_n(&stop[i], !leaking || i, __ATOMIC_RELAXED);
        reported += scopecheck_end(region, NULL) != 0;
    }
    __atomic_store_n(&loaded, false, __ATOMIC_RELAXED);
    for (int i = 0; i < SPINNERS; i++)
        pthread_join(spinners[i], NULL);
    printf("%d ", reported);
}

static void deliberate_deadlock(void)
{
    start_cycle();
    scopecheck_ignore_current();
    await_others_asleep();
}

static void *end_elsewhere(void *region)
{
    end(region);
    return NULL;
}

static void misuse(void)
{
    struct scopecheck_region *region = scopecheck_begin(NULL);
    pthread_join(start(end_elsewhere, region), NULL);
    end(region);
    end(region);
    end(NULL);
    printf("%d %d ", scopecheck_profile(-1, SCOPECHECK_TEXT), scopecheck_profile(1, 99));
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        {"outlived", outlived},
        {"unjoined", unjoined},
        {"leaked", leaked},
        {"indirect", indirect},
        {"nested", nested},
        {"inner-left-open", inner_left_open},
        {"parallel", parallel},
        {"deliberate", deliberate},
        {"ignore-in-region", ignore_in_region},
        {"ignore-in-process", ignore_in_process},
        {"after-fork", after_fork},
        {"profile", profile},
        {"stopping", stopping},
        {"deliberate-deadlock", deliberate_deadlock},
        {"misuse", misuse},
        {0},
    };
    run_twin(modes, argc, argv);
}
