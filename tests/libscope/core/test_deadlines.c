/* Deadlines that move, timeouts for one call, and graceful shutdown. */
#include "libscope/common.h"

#define FAR_OFF SCOPE_SECONDS(100000)

START_TEST(a_moved_deadline_reaches_scopes_that_are_open_and_spares_their_own)
{
    int code, inner_code;
    int64_t soon = scope_now() + FAR_OFF;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(.deadline = soon)) {
        SCOPE_BLOCK (inner, &inner_code, SCOPE_OPTIONS(.deadline = soon + 1)) {
            ck_assert_int_eq(scope_deadline(), soon);
            ck_assert_int_eq(scope_set_deadline(s, SCOPE_FOREVER), 0);
            ck_assert_int_eq(scope_deadline(), soon + 1);
            ck_assert_int_eq(scope_set_deadline(_i ? inner : s, scope_now() + SCOPE_MS(1)), 0);
            inner_code = scope_sleep(SCOPE_FOREVER);
        }
        ck_assert_int_eq(inner_code, _i ? SCOPE_ETIMEDOUT : SCOPE_ECANCELED);
        ck_assert_int_eq(scope_set_deadline(s, SCOPE_FOREVER), _i ? 0 : SCOPE_ECANCELED);
    }
    ck_assert_int_eq(code, _i ? 0 : SCOPE_ETIMEDOUT);
}

START_TEST(a_postponed_deadline_does_not_fire)
{
    int code;
    for (int64_t timeout = SCOPE_MS(2), late = true; late; timeout *= 2) {
        SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(.timeout = timeout)) {
            late = scope_set_deadline(s, scope_now() + FAR_OFF);
            code = scope_sleep(2 * timeout);
        }
    }
    ck_assert_int_eq(code, 0);
}

START_TEST(a_call_s_timeout_is_its_own_and_its_errors_pass_through)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        ck_assert_int_eq(scope_within(1000, scope_sleep(SCOPE_FOREVER)), SCOPE_ETIMEDOUT);
        ck_assert_int_eq(scope_within(0, scope_sleep(SCOPE_FOREVER)), SCOPE_ETIMEDOUT);
        ck_assert_int_eq(scope_within(FAR_OFF, return_code(s, NUMBER(EDOM))), EDOM);
        ck_assert_str_eq(scope_last_error()->message, "failure 33");
        scope_cancel(s, NULL);
        ck_assert_int_eq(scope_within(FAR_OFF, scope_sleep(1)), SCOPE_ECANCELED);
        ck_assert_int_eq(scope_shielded(scope_within(FAR_OFF, scope_sleep(1))), 0);
    }
    ck_assert_int_eq(code, 0);
}

START_TEST(giving_up_on_a_slot_costs_the_spawner_and_not_the_full_scope)
{
    atomic_int gate = 0, destroyed = 0;
    int code, inner_code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(.max_concurrency = 1)) {
        scope_go(s, wait_at_gate, &gate);
        ck_assert_int_eq(scope_within(1000, scope_go(s, must_not_run, NULL)), SCOPE_ETIMEDOUT);
        struct scope_task *task = NULL;
        SCOPE_BLOCK (inner, &inner_code, NULL) {
            scope_cancel(inner, NULL);
            scope_spawn(s, must_not_run, &destroyed,
                        SCOPE_TASK(.destroy = count_call, .handle = &task));
        }
        ck_assert_int_eq(inner_code, SCOPE_ECANCELED);
        ck_assert_int_eq(scope_task_state(task), SCOPE_TASK_CANCELLED);
        ck_assert(!scope_cancelled());
        gate = 1;
    }
    ck_assert_int_eq(code, 0);
    ck_assert_int_eq(destroyed, 1);
}

static int wait_for_shutdown(struct scope *s, void *finished)
{
    int chosen, code = scope_select(&chosen, SCOPE_FOREVER, SCOPE_ON_SHUTDOWN);
    code = code ?: scope_sleep(SCOPE_MS(1));
    if (!code)
        count_call(finished);
    return code ?: SCOPE_ESHUTDOWN;
}

static int wait_in_child_scope(struct scope *s, void *finished)
{
    return scope_run(wait_for_shutdown, finished, NULL);
}

START_TEST(tasks_that_finish_within_the_grace_succeed)
{
    static struct scope_interrupt interrupt;
    atomic_int finished = 0;
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(.interrupt = &interrupt, .grace = FAR_OFF)) {
        scope_go(s, wait_in_child_scope, &finished);
        wait_for_dump(", waiting\n");
        ck_assert(!scope_shutting_down());
        if (_i)
            scope_interrupt_raise(&interrupt);
        else
            scope_shutdown(s, FAR_OFF);
        code = wait_for_shutdown(s, &finished);
        ck_assert(scope_shutting_down() && !scope_shielded(scope_shutting_down()));
        /* That code must not turn into a success for a call that did nothing. */
        ck_assert_int_eq(scope_within(FAR_OFF, scope_accept(-1, &(int){0})), SCOPE_ESHUTDOWN);
    }
    ck_assert_int_eq(code, 0);
    ck_assert_int_eq(finished, 2);
}

enum way_out {
    DIRECT,
    FAILED_CALL,
    FAILED_WITHIN,
    BARE_CODE_WITHIN,
    WRAPPED_ERRNO,
    INNER_FAILURE,
    CLEARED,
    POLLED,
    SELECTED,
    SELECTED_WITHIN,
    UNNOTICED,
    WAYS_OUT
};

static int meet_shutdown(enum way_out way)
{
    int chosen;
    if (way == POLLED)
        return scope_shutting_down() ? SCOPE_ESHUTDOWN : EDOM;
    if (way == SELECTED)
        return scope_select(&chosen, 0, SCOPE_ON_SHUTDOWN) ?: SCOPE_ESHUTDOWN;
    if (way == SELECTED_WITHIN)
        return scope_within(FAR_OFF, scope_select(&chosen, 0, SCOPE_ON_SHUTDOWN))
                   ?: SCOPE_ESHUTDOWN;
    if (way == UNNOTICED)
        return 0;
    int code = scope_accept(-1, &(int){0});
    if (way == FAILED_CALL)
        scope_write(-1, "bye", 3);
    if (way == FAILED_WITHIN)
        scope_within(FAR_OFF, scope_write(-1, "bye", 3));
    if (way == BARE_CODE_WITHIN)
        scope_within(FAR_OFF, EDOM);
    if (way == WRAPPED_ERRNO && close(-1))
        scope_wrap(errno, "close");
    if (way == CLEARED)
        scope_error_clear();
    return code;
}

static int leave_failed_block(void)
{
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(SUPERVISE)) {
        scope_go(s, return_code, NUMBER(EDOM));
        return meet_shutdown(DIRECT);
    }
    return code;
}

static int finish_soon(struct scope *s, void *finished)
{
    return scope_sleep(SCOPE_MS(20)) ?: count_task(s, finished);
}

static bool keeps_grace(enum way_out way)
{
    return way != CLEARED && way != UNNOTICED;
}

static int leave_block(enum way_out way, atomic_int *finished, atomic_int *failures)
{
    int code;
    SCOPE_BLOCK (
        s, &code,
        SCOPE_OPTIONS(SUPERVISE, .on_failure = count_failure, .on_failure_arg = failures)) {
        scope_go(s, keeps_grace(way) ? finish_soon : sleep_until_cancelled,
                 keeps_grace(way) ? finished : NULL);
        return way == INNER_FAILURE ? leave_failed_block() : meet_shutdown(way);
    }
    return code;
}

START_TEST(a_block_that_a_shutdown_ends_keeps_its_grace_whatever_fails_on_the_way_out)
{
    atomic_int finished = 0, failures = 0;
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        scope_shutdown(s, FAR_OFF);
        code = leave_block(_i, &finished, &failures);
    }
    ck_assert_int_eq(code, 0);
    ck_assert_int_eq(finished, keeps_grace(_i));
    ck_assert_int_eq(failures, _i == INNER_FAILURE);
}

START_TEST(tasks_that_outlast_the_grace_are_cancelled_whatever_moves_the_deadline)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        scope_go(s, sleep_until_cancelled, NULL);
        scope_shutdown(s, SCOPE_MS(_i));
        scope_shutdown(s, FAR_OFF);
        scope_set_deadline(s, SCOPE_FOREVER);
    }
    ck_assert_int_eq(code, SCOPE_ETIMEDOUT);
}

START_TEST(a_task_that_only_stopped_for_a_shutdown_does_not_win)
{
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(FIRST_SUCCESS)) {
        scope_shutdown(s, FAR_OFF);
        scope_go(s, return_code, NUMBER(SCOPE_ESHUTDOWN));
    }
    ck_assert_int_eq(code, ENODATA);
}

START_TEST(without_a_shutdown_its_code_is_a_failure)
{
    ck_assert_int_eq(scope_run(return_code, NUMBER(SCOPE_ESHUTDOWN), NULL), SCOPE_ESHUTDOWN);
    ck_assert_int_eq(scope_run(must_not_run, NULL, SCOPE_OPTIONS(.grace = 1)), EINVAL);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_moved_deadline_reaches_scopes_that_are_open_and_spares_their_own,
                        0, 2);
    tcase_add_test(tests, a_postponed_deadline_does_not_fire);
    tcase_add_test(tests, a_call_s_timeout_is_its_own_and_its_errors_pass_through);
    tcase_add_test(tests, giving_up_on_a_slot_costs_the_spawner_and_not_the_full_scope);
    tcase_add_loop_test(tests, tasks_that_finish_within_the_grace_succeed, 0, 2);
    tcase_add_loop_test(tests,
                        a_block_that_a_shutdown_ends_keeps_its_grace_whatever_fails_on_the_way_out,
                        0, WAYS_OUT);
    tcase_add_loop_test(
        tests, tasks_that_outlast_the_grace_are_cancelled_whatever_moves_the_deadline, 0, 2);
    tcase_add_test(tests, a_task_that_only_stopped_for_a_shutdown_does_not_win);
    tcase_add_test(tests, without_a_shutdown_its_code_is_a_failure);
}
