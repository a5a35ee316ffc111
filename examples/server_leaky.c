/* A server that gets a request each second, and leaves two threads behind for each. */
#include <pthread.h>
#include <stddef.h>
#include <unistd.h>

static void *send_heartbeats(void *result)
{
    while (sleep(3600) == 0)
        continue;
    return result;
}

static void *write_log(void *result)
{
    return result;
}

static void handle_request(void)
{
    pthread_t heartbeat, logger;
    pthread_create(&heartbeat, NULL, send_heartbeats, NULL); /* the bug: nothing stops this */
    pthread_create(&logger, NULL, write_log, NULL);          /* and nothing joins this */
}

int main(void)
{
    for (int request = 0; request < 600; request++) {
        handle_request();
        sleep(1);
    }
    return 0;
}
