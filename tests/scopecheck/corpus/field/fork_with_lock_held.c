// expect: leaked=1 unjoined=0 outlived=0
// The process forks while another thread holds the log mutex. That owner does not exist
// in the child, whose own thread blocks for good; the parent ends with nothing left over.
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static int collector[2];
static int records;

static void *ship_log(void *arg)
{
    char byte = 'r';
    pthread_mutex_lock(&log_lock);
    if (write(collector[0], &byte, 1) != 1 || read(collector[0], &byte, 1) != 1)
        abort();
    records = 0;
    pthread_mutex_unlock(&log_lock);
    return arg;
}

static void *log_progress(void *arg)
{
    pthread_mutex_lock(&log_lock);
    records++;
    pthread_mutex_unlock(&log_lock);
    return arg;
}

#ifdef FIXED
static void reset_log(void)
{
    pthread_mutex_init(&log_lock, NULL);
    records = 0;
}
#endif

static void snapshot_process(void)
{
    pthread_t reporter;
    if (pthread_create(&reporter, NULL, log_progress, NULL)) // created-here
        abort();
#ifdef FIXED
    pthread_join(reporter, NULL);
#else
    pthread_detach(reporter);
#endif
}

__attribute__((noinline)) static void take_snapshot(void)
{
    pthread_t shipper;
    char byte;
    int status;
#ifdef FIXED
    pthread_atfork(NULL, NULL, reset_log);
#endif
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, collector) ||
        pthread_create(&shipper, NULL, ship_log, NULL) || read(collector[1], &byte, 1) != 1)
        abort();
    pid_t child = fork();
    if (child == 0) {
        snapshot_process();
        return;
    }
    if (child < 0 || write(collector[1], &byte, 1) != 1)
        abort();
    pthread_join(shipper, NULL);
    if (waitpid(child, &status, 0) != child || !WIFEXITED(status))
        abort();
}

int main(void)
{
    take_snapshot();
    usleep(100000);
    return 0;
}
