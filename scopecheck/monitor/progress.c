/* A thread of its own writes, so that a terminal that blocks cannot keep a process stopped. */
#include "monitor/progress.h"

#include <glib.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

struct progress {
    int fd;
    pid_t pid;
    const char *_Atomic step;
    sem_t ended;
    pthread_t thread;
};

static void *show(void *argument)
{
    struct progress *progress = argument;
    struct timespec due;
    bool shown = false;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (int seconds = 1;; seconds++) {
        due.tv_sec++;
        if (sem_clockwait(&progress->ended, CLOCK_MONOTONIC, &due) == 0)
            break;
        if (tcgetpgrp(progress->fd) != getpgrp())
            continue;
        g_autofree char *target =
            progress->pid ? g_strdup_printf("pid %d", progress->pid) : g_strdup("the core");
        dprintf(progress->fd, ERASE_LINE "scopecheck: checking %s for %d s: %s", target, seconds,
                progress->step);
        shown = true;
    }
    if (shown)
        dprintf(progress->fd, ERASE_LINE);
    return NULL;
}

struct progress *progress_start(int fd, pid_t pid, const char *step)
{
    if (!isatty(fd) || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return NULL;
    struct progress *progress = g_new(struct progress, 1);
    *progress = (struct progress){.fd = fd, .pid = pid, .step = step};
    sem_init(&progress->ended, 0, 0);

    /* Signals that a check defers must not find a way in through this thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&progress->thread, NULL, show, progress) != 0)
        g_clear_pointer(&progress, g_free);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return progress;
}

void progress_step(struct progress *progress, const char *step)
{
    if (progress)
        progress->step = step;
}

void progress_end(struct progress *progress)
{
    if (!progress)
        return;
    sem_post(&progress->ended);
    pthread_join(progress->thread, NULL);
    g_free(progress);
}
