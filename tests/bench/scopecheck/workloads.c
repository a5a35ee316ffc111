/* Usage: workloads nothing | create|lock|malloc|memory|spawn|region|unload COUNT
 * Correct programs, for measuring what being checked costs. */
#include "../clock.h"
#include "scopecheck.h"

#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma weak scopecheck_begin_at
#pragma weak scopecheck_end

enum { STACK_DEPTH = 20, FRAME_BYTES = 128, LIVE_BLOCKS = 256, IDLE_THREADS = 500 };

static void *echo(void *argument)
{
    return argument;
}

static __attribute__((noinline)) long create_at_depth(long count, int depth)
{
    volatile char frame[FRAME_BYTES] = {0};
    if (depth > 1)
        return create_at_depth(count, depth - 1) + frame[0];
    long sum = 0;
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        void *result;
        if (pthread_create(&thread, NULL, echo, (void *)i) || pthread_join(thread, &result))
            errx(1, "cannot run a thread");
        sum += (long)result;
    }
    return sum;
}

static long create(long count)
{
    return create_at_depth(count, STACK_DEPTH);
}

static long lock(long count)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static long sum;
    for (long i = 0; i < count; i++) {
        pthread_mutex_lock(&mutex);
        sum += i;
        pthread_mutex_unlock(&mutex);
    }
    return sum;
}

static long allocate(long count)
{
    static long *blocks[LIVE_BLOCKS];
    long sum = 0;
    for (long i = 0; i < count; i++) {
        long **block = &blocks[i % LIVE_BLOCKS];
        sum += *block ? **block : 0;
        free(*block);
        *block = malloc(16 + i * 37 % 480);
        if (!*block)
            err(1, "malloc");
        **block = i;
    }
    return sum;
}

/* A tree of `count` processes below this one, each of which runs one thread. */
static long spawn(long count)
{
    for (long left = count, share = (count + 1) / 2; left; left -= share, share = left) {
        char below[24];
        (void)snprintf(below, sizeof below, "%ld", share - 1);
        const char *argv[] = {"workloads", "spawn", below, "quietly", NULL};
        pid_t pid;
        int status;
        if (posix_spawn(&pid, "/proc/self/exe", NULL, NULL, (char **)argv, environ) ||
            waitpid(pid, &status, 0) != pid || status)
            errx(1, "cannot run a process");
    }
    return count;
}

/* Without the shim, just the thread that each region holds. */
static long region(long count)
{
    for (long i = 0; i < count; i++) {
        struct scopecheck_region *opened = scopecheck_begin_at ? scopecheck_begin("bench") : NULL;
        create(1);
        if (scopecheck_end && scopecheck_end(opened, NULL) != 0)
            errx(1, "the region is not clean");
    }
    return count;
}

static pthread_t idlers[IDLE_THREADS];
static pthread_barrier_t all_started;

static void *idle(void *unused)
{
    pthread_barrier_wait(&all_started);
    pause();
    return unused;
}

static void start_idlers(void)
{
    pthread_barrier_init(&all_started, NULL, IDLE_THREADS + 1);
    for (size_t i = 0; i < IDLE_THREADS; i++)
        if (pthread_create(&idlers[i], NULL, idle, NULL))
            errx(1, "cannot start a thread");
    pthread_barrier_wait(&all_started);
    usleep(50000);
}

static void end_idlers(void)
{
    for (size_t i = 0; i < IDLE_THREADS; i++)
        if (pthread_cancel(idlers[i]) || pthread_join(idlers[i], NULL))
            errx(1, "cannot end a thread");
}

static long unload(long count)
{
    for (long i = 0; i < count; i++) {
        void *library = dlopen("libz.so.1", RTLD_NOW);
        if (!library || dlclose(library))
            errx(1, "%s", dlerror());
    }
    return count;
}

static const struct {
    const char *name;
    long (*run)(long count);
    bool beside_idlers;
} workloads[] = {{"create", create, false}, {"lock", lock, false},   {"malloc", allocate, false},
                 {"memory", create, false}, {"spawn", spawn, false}, {"region", region, false},
                 {"unload", unload, true}};

/* Without the pages of files, whose number varies with the addresses that they get. */
static double own_kilobytes(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    while (status && fgets(line, sizeof line, status))
        if (!strncmp(line, "RssAnon:", strlen("RssAnon:")))
            return strtod(line + strlen("RssAnon:"), NULL);
    errx(1, "cannot read /proc/self/status");
}

int main(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], "nothing"))
        return 0;
    for (size_t i = 0; argc >= 3 && i < sizeof workloads / sizeof *workloads; i++) {
        if (strcmp(argv[1], workloads[i].name) != 0)
            continue;
        create(1); /* glibc takes short cuts in a process that never had a second thread */
        long count = strtol(argv[2], NULL, 10);
        if (workloads[i].beside_idlers)
            start_idlers();
        double start = now_ns();
        long checksum = workloads[i].run(count);
        double each = (now_ns() - start) / (double)count;
        if (workloads[i].beside_idlers)
            end_idlers();
        if (argc == 3)
            printf("%f %ld\n", strcmp(argv[1], "memory") ? each : own_kilobytes(), checksum);
        return 0;
    }
    errx(2, "unknown workload");
}
