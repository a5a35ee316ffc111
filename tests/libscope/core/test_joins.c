/* Joining a task that is being cancelled. */
#include "libscope/common.h"

static atomic_int started;

static int stop_once_joined(struct scope *s, void *unused)
{
    started++;
    int code = scope_sleep(SCOPE_FOREVER);
    wait_for_dump(", waiting for a cancellation to finish\n");
    return code;
}

static int cancel_once_joined(struct scope *s, void *unused)
{
    wait_for_dump(", waiting\n");
    scope_cancel(s, NULL);
    return stop_once_joined(s, NULL);
}

START_TEST(join_of_a_cancelled_task_waits_for_its_end)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        struct scope_task *task;
        scope_spawn(s, _i ? cancel_once_joined : stop_once_joined, NULL,
                    SCOPE_TASK(.handle = &task));
        if (!_i) {
            wait_until(&started, 1);
            scope_cancel(s, NULL);
        }
        ck_assert_int_eq(scope_task_join(task), SCOPE_ECANCELED);
        ck_assert_int_eq(scope_task_state(task), SCOPE_TASK_CANCELLED);
    }
}

static int join_handle(struct scope *s, void *task)
{
    return scope_task_join(task);
}

START_TEST(join_of_a_task_that_runs_on_is_still_cancellable)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        struct scope_task *task;
        scope_spawn(s, sleep_until_cancelled, NULL, SCOPE_TASK(.handle = &task, .daemon = true));
        ck_assert_int_eq(scope_run(join_handle, task, SCOPE_OPTIONS(.timeout = 1000)),
                         SCOPE_ETIMEDOUT);
    }
    ck_assert_int_eq(code, 0);
}

enum { RING = 3 };

static struct scope_task *ring[RING];

static int join_next(struct scope *s, void *index)
{
    started++;
    wait_until(&started, RING + 1);
    struct scope_task *next = ring[((intptr_t)index + 1) % RING];
    return index ? scope_task_join(next) : scope_run(join_handle, next, NULL);
}

START_TEST(cancellation_still_ends_tasks_that_join_each_other)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        for (int i = 0; i < RING; i++)
            scope_spawn(s, join_next, NUMBER(i), SCOPE_TASK(.handle = &ring[i]));
        wait_until(&started, RING);
        started++;
        scope_cancel(s, NULL);
    }
    ck_assert_int_eq(code, SCOPE_ECANCELED);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, join_of_a_cancelled_task_waits_for_its_end, 0, 2);
    tcase_add_test(tests, join_of_a_task_that_runs_on_is_still_cancellable);
    tcase_add_test(tests, cancellation_still_ends_tasks_that_join_each_other);
}
