/* A request handler that returns early and leaks three threads. handler_scoped.c is the cure. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *lookup(void *authorized)
{
    sem_wait(authorized);
    puts("looked up");
    return NULL;
}

static void *upload(void *name)
{
    sleep(60); /* a slow network */
    printf("uploaded %s\n", (char *)name);
    return NULL;
}

static int authorize(const char *user)
{
    usleep(50 * 1000);
    return strcmp(user, "admin") == 0 ? 0 : EACCES;
}

static int handle_request(char *user)
{
    sem_t *authorized = malloc(sizeof *authorized);
    if (!authorized)
        return ENOMEM;
    sem_init(authorized, 0, 0);

    pthread_t threads[3];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, lookup, authorized);
    pthread_create(&threads[2], NULL, upload, user);

    int code = authorize(user);
    if (code)
        return code; /* the bug: nobody will post `authorized` now, or join the threads */

    for (int i = 0; i < 2; i++)
        sem_post(authorized);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    free(authorized);
    return 0;
}

int main(void)
{
    static char user[] = "guest";
    printf("request from %s: %s\n", user, strerror(handle_request(user)));
    return 0;
}
