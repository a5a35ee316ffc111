/* Usage: CONTENDER WORKLOAD. Prints the figure and a checksum. */
#include "workload.h"

#include "../clock.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REPEAT_FOR_NS 2e8
#define MS 1e6

uint64_t cells[TASKS];
pthread_barrier_t barrier;

static double started, stopped;

void tiny_task(void *cell)
{
    ++*(uint64_t *)cell;
}

void sleeping_task(void *cell)
{
    nanosleep(&(struct timespec){.tv_nsec = 10 * 1000 * 1000}, NULL);
    tiny_task(cell);
}

void meeting_task(void *cell)
{
    pthread_barrier_wait(&barrier);
    tiny_task(cell);
}

void start_clock_when_blocked(const int *count)
{
    while (__atomic_load_n(count, __ATOMIC_ACQUIRE) < BLOCKED)
        usleep(1000);
    usleep(50 * 1000);
    started = now_ns();
}

void stop_clock(void)
{
    stopped = now_ns();
}

static void fan_out(void)
{
    contender.spawn_all(TASKS, tiny_task);
}

static void requests(void)
{
    for (int i = 0; i < REQUESTS; i++)
        contender.spawn_all(REQUEST_TASKS, tiny_task);
}

static void tree(void)
{
    cells[0] = contender.fib(FIB);
}

static void sleepers(void)
{
    contender.spawn_all(SLEEPERS, sleeping_task);
}

static void rendezvous(void)
{
    pthread_barrier_init(&barrier, NULL, PARTIES);
    contender.spawn_all(PARTIES, meeting_task);
}

/* Short workloads repeat, and the first, cold run counts like the others. */
static void measure(void (*workload)(void), double divisor, bool repeat)
{
    double total = 0;
    uint64_t checksum = 0;
    int runs = 0;
    do {
        memset(cells, 0, sizeof cells);
        stopped = 0;
        started = now_ns();
        workload();
        total += (stopped > 0 ? stopped : now_ns()) - started;
        runs++;
        for (size_t i = 0; i < TASKS; i++)
            checksum += cells[i];
    } while (repeat && total < REPEAT_FOR_NS);
    printf("%.3f %" PRIu64 "\n", total / runs / divisor, checksum / (uint64_t)runs);
}

static void do_nothing(void *cell)
{
}

static void measure_memory(size_t tasks)
{
    contender.spawn_all(tasks, do_nothing);
    /* Not ru_maxrss, which starts at the size of the process that ran this one. */
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("%ld %zu\n", strtol(line + 6, NULL, 10), tasks);
    fclose(status);
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        void (*run)(void);
        double divisor;
    } workloads[] = {
        {"fan-out", fan_out, TASKS},
        {"request", requests, REQUESTS * REQUEST_TASKS},
        {"tree", tree, FIB_TASKS},
        {"limit", contender.limited, TASKS},
        {"sleepers", sleepers, MS},
        {"rendezvous", rendezvous, MS},
        {"cancel", contender.cancel, MS},
        {"channel", contender.stream, MESSAGES},
        {"ping-pong", contender.ping_pong, ROUND_TRIPS},
    };
    if (argc == 3 && strcmp(argv[1], "memory") == 0) {
        measure_memory(strtoul(argv[2], NULL, 10));
        return 0;
    }
    for (size_t i = 0; argc == 2 && i < sizeof workloads / sizeof *workloads; i++) {
        if (workloads[i].run && strcmp(argv[1], workloads[i].name) == 0) {
            measure(workloads[i].run, workloads[i].divisor, workloads[i].divisor != MS);
            return 0;
        }
    }
    fprintf(stderr, "usage: %s WORKLOAD, which must be one that it can do\n", argv[0]);
    return 2;
}
