/* What the C and C++ contenders share: the sizes, the work of a task, and the timing. */
#pragma once

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* errgroup.go repeats these. */
enum {
    TASKS = 100000,
    REQUESTS = 2000,
    REQUEST_TASKS = 4,
    FIB = 22,
    FIB_TASKS = 57312,
    LIMIT = 3,
    SLEEPERS = 1000,
    PARTIES = 64,
    BLOCKED = 1000,
    MESSAGES = 200000,
    CAPACITY = 128,
    ROUND_TRIPS = 5000,
};

/* Each task counts itself in its own cell; their sum is the checksum. */
extern uint64_t cells[TASKS];
extern pthread_barrier_t barrier;

void tiny_task(void *cell);
void sleeping_task(void *cell);
void meeting_task(void *cell);

/* Waits until `*count` is BLOCKED and those threads are asleep, then restarts the clock. */
void start_clock_when_blocked(const int *count);
void stop_clock(void);

/* A workload that a contender cannot do is NULL. */
struct contender {
    void (*spawn_all)(size_t count, void (*task)(void *cell));
    uint64_t (*fib)(int n);
    void (*limited)(void);
    void (*cancel)(void);
    void (*stream)(void);    /* adds the messages to cells[0] */
    void (*ping_pong)(void); /* leaves the number of trips in cells[0] */
};

extern const struct contender contender;

#ifdef __cplusplus
}
#endif
