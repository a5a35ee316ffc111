/* The helpers behind SIGEV_THREAD, POSIX AIO and getaddrinfo_a. */
#include "job.h"
#include "support/fixture.h"

#include <aio.h>
#include <mqueue.h>
#include <netdb.h>
#include <time.h>

static bool stuck;

static void on_event(union sigval value)
{
    (void)value;
    job_run();
}

static struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_event};

static void use_timer(void)
{
    timer_t timer;
    require(!timer_create(CLOCK_MONOTONIC, &event, &timer));
    require(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL));
    job_await();
}

static void use_queue(void)
{
    char name[32];
    (void)snprintf(name, sizeof name, "/scopecheck-test-%d", getpid());
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600,
                          &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 1});
    require(queue >= 0 && !mq_unlink(name));
    require(!mq_notify(queue, &event) && !mq_send(queue, "", 1, 0));
    job_await();
}

static void use_aio(void)
{
    static char byte;
    static struct aiocb request = {.aio_buf = &byte, .aio_nbytes = 1};
    int ends[2];
    require(!pipe(ends) && write(ends[1], "", !stuck) >= 0);
    request.aio_fildes = ends[0];
    require(!aio_read(&request));
    require(stuck || !aio_suspend((const struct aiocb *[]){&request}, 1, NULL));
}

static void use_resolver(void)
{
    static const struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST};
    static struct gaicb request = {.ar_name = "127.0.0.1", .ar_request = &numeric};
    require(!getaddrinfo_a(GAI_NOWAIT, (struct gaicb *[]){&request}, 1, &event));
    job_await();
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        {"timer", use_timer},
        {"queue", use_queue},
        {"aio", use_aio},
        {"resolver", use_resolver},
        {0},
    };
    stuck = argc > 2;
    job_prepare(argc - 1);
    run_mode(modes, argv[1]);
    await_others_asleep();
    return 0;
}
