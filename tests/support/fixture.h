/* For the programs that tests run under scopecheck. They link nothing but libc. */
#pragma once

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIXTURE_BROKE = 70 };

#define require(condition) \
    ((condition) ? (void)0 : err(FIXTURE_BROKE, "line %d: %s", __LINE__, #condition))

#define NOINLINE __attribute__((noinline))

static inline pthread_t start(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    require(!pthread_create(&thread, NULL, routine, argument));
    return thread;
}

/* Start routines: one that never ends, yet is not provably stuck, and one that ends at once. */
static inline void *idle(void *argument)
{
    for (;;)
        pause();
    return argument;
}

static inline void *finish(void *argument)
{
    return argument;
}

/* Prints a line now, for a test that waits for it. */
static inline void say(const char *line)
{
    require(puts(line) >= 0 && !fflush(stdout));
}

/* Returns how often the other threads have gone to sleep, or -1 if one is awake. */
static inline long count_sleeps(void)
{
    static const char key[] = "\nvoluntary_ctxt_switches:";
    DIR *tasks = opendir("/proc/self/task");
    require(tasks);
    long sleeps = 0;
    for (struct dirent *task; sleeps >= 0 && (task = readdir(tasks));) {
        long tid = strtol(task->d_name, NULL, 10);
        if (tid == 0 || tid == gettid())
            continue;
        char path[32], status[8192] = "";
        (void)snprintf(path, sizeof path, "%ld/status", tid);
        int fd = openat(dirfd(tasks), path, O_RDONLY);
        bool known = fd >= 0 && read(fd, status, sizeof status - 1) > 0 && strstr(status, key);
        close(fd);
        /* A first thread that has called pthread_exit stays as a zombie. */
        if (known &&
            (strstr(status, "State:\tS") || (tid == getpid() && strstr(status, "State:\tZ"))))
            sleeps += 1 + strtol(strstr(status, key) + strlen(key), NULL, 10);
        else
            sleeps = -1;
    }
    closedir(tasks);
    return sleeps;
}

/* Returns once every other thread is blocked or gone, however loaded the machine is. */
static inline void await_others_asleep(void)
{
    for (long before = -1, now; (now = count_sleeps()) < 0 || now != before; before = now)
        usleep(500);
}

struct mode {
    const char *name;
    void (*run)(void);
};

/* Runs the mode that `name` names, from a table that ends with {0}. */
static inline void run_mode(const struct mode *modes, const char *name)
{
    require(name);
    while (modes->name && strcmp(modes->name, name) != 0)
        modes++;
    require(modes->name);
    modes->run();
}
