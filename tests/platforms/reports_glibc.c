/* Prints its C library's version from a thread, and exits with a status of its own. */
#include <gnu/libc-version.h>
#include <pthread.h>
#include <stdio.h>

static void *report(void *argument)
{
    printf("a thread on glibc %s\n", gnu_get_libc_version());
    return argument;
}

int main(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, report, NULL) || pthread_join(thread, NULL) ? 1 : 7;
}
