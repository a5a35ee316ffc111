/* A scope whose work was cut short does not succeed, whatever its tasks return. */
#include "libscope/common.h"

#include <poll.h>
#include <sched.h>

enum wait {
    SLEEP,
    RECEIVE,
    SEND,
    WAIT_FD,
    JOIN,
    WAIT_READY,
    SLOT,
    CHILD_SCOPE,
    MEET,
    SELECT,
    READ,
    POLL,
    WITHIN,
    LOCK,
    CONDITION,
    SEMAPHORE,
    LOOP,
    PROCESS,
    WAITS
};
enum cause { DEADLINE, INTERRUPT, ANCESTOR, CAUSES };

static enum wait chosen_wait;
static struct scope
    *elsewhere; /* a scope with one slot, which is taken, and which nothing cancels */
static struct scope_task *sleeper_elsewhere;
static SCOPE_CHANNEL(int) empty, full, meeting;
static struct scope_mutex held;
static int silent_pipe[2];
static atomic_int waits_begun;

static int swallow(struct scope *s, void *unused);

static int wait_for_signal(void)
{
    struct scope_mutex mutex = {0};
    int code = scope_mutex_trylock(&mutex) ?: scope_cond_wait(&(struct scope_cond){0}, &mutex);
    return scope_mutex_unlock(&mutex) ?: code;
}

static int pause_briefly(size_t begin, size_t end, void *unused)
{
    return usleep(200);
}

static int run_sleep(void)
{
    struct scope_buffer output;
    int code = scope_capture((const char *[]){"sleep", "1000", NULL}, NULL, &output, NULL);
    free(output.data);
    return code;
}

static int wait_for_ever(struct scope *s)
{
    int item = 0;
    switch (chosen_wait) {
    case RECEIVE:
        return scope_receive(empty, &item);
    case SEND:
        return scope_send(full, &item);
    case WAIT_FD:
        return scope_wait_fd(silent_pipe[0], POLLIN);
    case JOIN:
        return scope_task_join(sleeper_elsewhere);
    case WAIT_READY:
        return scope_spawn(elsewhere, sleep_until_cancelled, NULL,
                           SCOPE_TASK(.daemon = true, .wait_ready = true));
    case SLOT:
        return scope_go(elsewhere, must_not_run, NULL);
    case CHILD_SCOPE:
        chosen_wait = SLEEP;
        return scope_run(swallow, NULL, NULL);
    case MEET:
        return scope_send(meeting, &item);
    case SELECT:
        return scope_select(&item, SCOPE_FOREVER, SCOPE_ON_RECEIVE(empty, &item),
                            SCOPE_ON_JOIN(sleeper_elsewhere));
    case READ:
        return scope_read(silent_pipe[0], &item, 1, &(size_t){0});
    case POLL:
        return scope_poll(&(struct pollfd){silent_pipe[0], POLLIN, 0}, 1);
    case WITHIN:
        return scope_within(SCOPE_SECONDS(1000), scope_sleep(SCOPE_FOREVER));
    case LOCK:
        return scope_mutex_lock(&held);
    case CONDITION:
        return wait_for_signal();
    case SEMAPHORE:
        return scope_sem_wait(&(struct scope_sem){0});
    case LOOP:
        return scope_for(SIZE_MAX, pause_briefly, NULL, NULL);
    case PROCESS:
        return run_sleep();
    default:
        return scope_sleep(SCOPE_FOREVER);
    }
}

static int swallow(struct scope *s, void *unused)
{
    waits_begun++;
    ck_assert_int_eq(wait_for_ever(s), SCOPE_ECANCELED);
    return 0;
}

static void start_swallower(struct scope *s, const struct scope_task_options *options)
{
    waits_begun = 0;
    scope_spawn(s, swallow, NULL, options);
    wait_until(&waits_begun, 1);
}

/* The task must start before the deadline, so a loaded machine gets longer ones. */
static int swallow_deadline(enum scope_policy policy, const struct scope_task_options *options)
{
    int code = 0;
    waits_begun = 0;
    for (int64_t timeout = SCOPE_MS(2); !waits_begun; timeout *= 2) {
        SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(.timeout = timeout, .policy = policy)) {
            scope_spawn(s, swallow, NULL, options);
        }
    }
    return code;
}

static void expect_failure_after(enum cause cause)
{
    static struct scope_interrupt interrupt;
    int code, outer_code;
    if (cause == DEADLINE) {
        ck_assert_int_eq(swallow_deadline(SCOPE_FAIL_FAST, NULL), SCOPE_ETIMEDOUT);
        return;
    }
    SCOPE_BLOCK (outer, &outer_code, NULL) {
        SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(.interrupt = &interrupt)) {
            start_swallower(s, NULL);
            if (cause == INTERRUPT)
                scope_interrupt_raise(&interrupt);
            else
                scope_cancel(outer, NULL);
        }
        ck_assert_int_eq(code, SCOPE_ECANCELED);
        ck_assert_int_eq(scope_last_error()->cause->code,
                         cause == INTERRUPT ? EINTR : SCOPE_ECANCELED);
    }
    ck_assert_int_eq(outer_code, 0);
}

START_TEST(each_wait_that_each_cause_cuts_short_fails_the_scope)
{
    chosen_wait = _i / CAUSES;
    ck_assert_int_eq(pipe(silent_pipe), 0);
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(SUPERVISE, .max_concurrency = 1)) {
        elsewhere = s;
        scope_channel_open(s, &empty, 1, NULL);
        scope_channel_open(s, &full, 1, NULL);
        scope_channel_open(s, &meeting, 0, NULL);
        scope_send(full, &code);
        ck_assert_int_eq(scope_mutex_lock(&held), 0);
        scope_spawn(s, sleep_until_cancelled, NULL, SCOPE_TASK(.handle = &sleeper_elsewhere));
        expect_failure_after(_i % CAUSES);
        scope_cancel(s, NULL);
    }
}

START_TEST(no_policy_and_no_kind_of_thread_hides_the_deadline)
{
    ck_assert_int_eq(swallow_deadline(_i / 2, SCOPE_TASK(.dedicated = _i % 2)), SCOPE_ETIMEDOUT);
}

START_TEST(body_cannot_hide_the_deadline_either)
{
    ck_assert_int_eq(scope_run(swallow, NULL, SCOPE_OPTIONS(.timeout = 1000)), SCOPE_ETIMEDOUT);
}

START_TEST(cancellation_that_the_scope_asked_for_may_be_swallowed)
{
    int code;
    SCOPE_BLOCK (s, &code,
                 SCOPE_OPTIONS(.policy = _i == 3 ? SCOPE_FIRST_SUCCESS : SCOPE_FAIL_FAST)) {
        struct scope_task *task;
        start_swallower(s, SCOPE_TASK(.handle = &task, .daemon = _i == 0));
        if (_i == 1)
            scope_cancel(s, NULL);
        if (_i == 2)
            scope_task_cancel(task, NULL);
        if (_i == 3)
            scope_go(s, return_code, NULL);
    }
    ck_assert_int_eq(code, 0);
}

static int join_swallower(struct scope *s, void *swallower)
{
    waits_begun++;
    return scope_task_join(swallower);
}

START_TEST(task_cannot_win_with_the_result_of_one_that_was_cut_short)
{
    static struct scope_interrupt interrupt;
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(FIRST_SUCCESS, .interrupt = &interrupt)) {
        struct scope_task *task;
        start_swallower(s, SCOPE_TASK(.handle = &task));
        scope_go(s, join_swallower, task);
        wait_until(&waits_begun, 2);
        scope_interrupt_raise(&interrupt);
    }
    ck_assert_int_eq(code, SCOPE_ECANCELED);
}

START_TEST(daemon_s_wait_costs_the_scope_nothing)
{
    int code = -1, outer_code;
    SCOPE_BLOCK (outer, &outer_code, NULL) {
        SCOPE_BLOCK (s, &code, NULL) {
            start_swallower(s, SCOPE_TASK(.daemon = true));
            scope_cancel(outer, NULL);
        }
    }
    ck_assert_int_eq(code, 0);
}

static void spawn_late(void *s)
{
    ck_assert_int_eq(scope_go(s, must_not_run, NULL), SCOPE_ECANCELED);
}

static void spawn_late_from_a_child_scope(void *s)
{
    ck_assert_int_eq(scope_shielded(scope_spawn(s, must_not_run, NULL, NULL)), SCOPE_ECANCELED);
}

START_TEST(task_that_a_deferred_cleanup_asks_for_counts_as_skipped)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        scope_defer(s, _i ? spawn_late_from_a_child_scope : spawn_late, s);
    }
    ck_assert_int_eq(code, SCOPE_ECANCELED);
    assert_contains(scope_last_error()->cause->message, "its work is finished");
}

static int spawn_once_stopped(struct scope *s, void *unused)
{
    scope_ready();
    wait_until_cancelled();
    spawn_late(s);
    spawn_late_from_a_child_scope(s);
    return 0;
}

/* A daemon that spawns on a timer cannot help racing with the scope's end. */
START_TEST(task_that_a_stopped_daemon_asks_for_costs_the_scope_nothing)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        scope_spawn(s, spawn_once_stopped, NULL, SCOPE_TASK(.daemon = true, .wait_ready = true));
    }
    ck_assert_int_eq(code, 0);
}

static struct scope_cond finished;
static struct scope_sem finishes;

static const enum wait waits_for_a_producer[] = {RECEIVE, SEND, MEET,      SELECT, WAIT_FD,
                                                 READ,    POLL, CONDITION, LOCK,   SEMAPHORE};

static int consume(struct scope *s, void *unused)
{
    int chosen, code;
    struct scope_mutex mutex = {0};
    /* On one core, its wake-up then does not interrupt the producer. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    switch (chosen_wait) {
    case SELECT:
        code = scope_select(&chosen, SCOPE_FOREVER, SCOPE_ON_FD(silent_pipe[0], POLLIN));
        ck_assert_int_eq(chosen, -1);
        break;
    case CONDITION:
        code = scope_mutex_trylock(&mutex) ?: scope_cond_wait(&finished, &mutex);
        scope_mutex_unlock(&mutex);
        break;
    case SEMAPHORE:
        code = scope_sem_wait(&finishes);
        break;
    default:
        code = wait_for_ever(s);
    }
    ck_assert_int_eq(code, SCOPE_ECANCELED);
    return 0;
}

/* A producer says that it has ended on every path, and may do so before its consumer has woken. */
START_TEST(end_that_a_cancellation_brought_about_does_not_pass_for_a_clean_one)
{
    chosen_wait = waits_for_a_producer[_i];
    ck_assert_int_eq(pipe(silent_pipe), 0);
    use_one_core();
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        scope_channel_open(s, &empty, 1, NULL);
        scope_channel_open(s, &full, 1, NULL);
        scope_channel_open(s, &meeting, 0, NULL);
        scope_send(full, &code);
        ck_assert_int_eq(scope_mutex_lock(&held), 0);
        scope_spawn(s, consume, NULL, SCOPE_TASK(.dedicated = true));
        wait_for_dump(", waiting");
        scope_set_deadline(s, scope_now());
        wait_until_cancelled();

        scope_channel_close(empty);
        scope_channel_close(full);
        scope_channel_close(meeting);
        close(silent_pipe[1]);
        scope_cond_broadcast(&finished);
        scope_sem_post(&finishes);
        scope_mutex_unlock(&held);
    }
    ck_assert_int_eq(code, SCOPE_ETIMEDOUT);
    ck_assert_int_eq(scope_sem_trywait(&finishes), 0);
    ck_assert_int_eq(scope_mutex_trylock(&held), 0);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, end_that_a_cancellation_brought_about_does_not_pass_for_a_clean_one,
                        0, sizeof waits_for_a_producer / sizeof *waits_for_a_producer);
    tcase_add_loop_test(tests, each_wait_that_each_cause_cuts_short_fails_the_scope, 0,
                        WAITS * CAUSES);
    tcase_add_loop_test(tests, no_policy_and_no_kind_of_thread_hides_the_deadline, 0, 8);
    tcase_add_test(tests, body_cannot_hide_the_deadline_either);
    tcase_add_loop_test(tests, cancellation_that_the_scope_asked_for_may_be_swallowed, 0, 4);
    tcase_add_test(tests, task_cannot_win_with_the_result_of_one_that_was_cut_short);
    tcase_add_test(tests, daemon_s_wait_costs_the_scope_nothing);
    tcase_add_loop_test(tests, task_that_a_deferred_cleanup_asks_for_counts_as_skipped, 0, 2);
    tcase_add_test(tests, task_that_a_stopped_daemon_asks_for_costs_the_scope_nothing);
}
