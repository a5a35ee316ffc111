/* Usage: regions COUNT empty | thread | bare-thread
 * Times clean regions: empty, or around one create and join; or that create and join alone. */
#include "../clock.h"

#include <err.h>
#include <scopecheck.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *echo(void *argument)
{
    return argument;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: regions COUNT empty | thread | bare-thread");
    long count = strtol(argv[1], NULL, 10), done = 0;
    bool in_region = strcmp(argv[2], "bare-thread") != 0, threaded = strcmp(argv[2], "empty") != 0;
    double start = now_ns();
    for (; done < count; done++) {
        struct scopecheck_region *region = in_region ? scopecheck_begin("request") : NULL;
        pthread_t thread;
        if (threaded && (pthread_create(&thread, NULL, echo, NULL) || pthread_join(thread, NULL)))
            errx(1, "cannot run a thread");
        if (in_region && scopecheck_end(region, NULL) != 0)
            errx(1, "a region was not clean");
    }
    printf("%f %ld\n", (now_ns() - start) / (double)count, done);
}
