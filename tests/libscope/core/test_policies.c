/* Fail-fast, supervisors, first success and deadlines. */
#include "libscope/common.h"

START_TEST(first_failure_cancels_the_rest_whose_cancellation_is_no_failure)
{
    struct sleeper sleeper = {0};
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        scope_go(s, sleep_until_cancelled, &sleeper);
        wait_until(&sleeper.started, 1);
        scope_go(s, return_code, NUMBER(EIO));
        wait_until_cancelled();
        ck_assert_str_eq(scope_cancel_cause()->message, "failure 5");
    }
    ck_assert_int_eq(code, EIO);
    ck_assert_uint_eq(scope_last_error()->count, 0);
    ck_assert_int_eq(sleeper.cleaned, 1);
}

START_TEST(supervised_sibling_lives_on_until_the_supervisor_is_cancelled)
{
    struct sleeper sleeper = {0};
    atomic_int failures = 0;
    int code;
    SCOPE_BLOCK (
        s, &code,
        SCOPE_OPTIONS(SUPERVISE, .on_failure = count_failure, .on_failure_arg = &failures)) {
        struct scope_task *sibling, *failing;
        scope_spawn(s, sleep_until_cancelled, &sleeper, SCOPE_TASK(.handle = &sibling));
        wait_until(&sleeper.started, 1);
        scope_spawn(s, return_code, NUMBER(EIO), SCOPE_TASK(.handle = &failing));
        ck_assert_int_eq(scope_task_join(failing), EIO);
        ck_assert_int_eq(failures, 1);
        ck_assert_int_eq(scope_task_state(sibling), SCOPE_TASK_RUNNING);
        ck_assert(!scope_cancelled());
        ck_assert_int_eq(sleeper.cleaned, 0);
        scope_cancel(s, NULL);
    }
    ck_assert_int_eq(code, SCOPE_ECANCELED);
    ck_assert_int_eq(sleeper.cleaned, 1);
    ck_assert_int_eq(failures, 1);
}

START_TEST(handled_failures_let_the_supervisor_complete)
{
    atomic_int by_scope = 0, by_task = 0;
    int code;
    SCOPE_BLOCK (
        s, &code,
        SCOPE_OPTIONS(SUPERVISE, .on_failure = count_failure, .on_failure_arg = &by_scope)) {
        scope_go(s, return_code, NUMBER(EIO));
        scope_go(s, panic_task, NULL);
        scope_spawn(s, return_code, NUMBER(EIO),
                    SCOPE_TASK(.on_failure = count_failure, .on_failure_arg = &by_task));
    }
    ck_assert_int_eq(code, 0);
    ck_assert_int_eq(by_scope, 2);
    ck_assert_int_eq(by_task, 1);
}

static void panicking_handler(const struct scope_error *error, void *unused)
{
    scope_panic("in the handler");
}

START_TEST(handler_that_panics_has_handled_nothing)
{
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(SUPERVISE, .on_failure = panicking_handler)) {
        scope_go(s, return_code, NUMBER(EIO));
    }
    ck_assert_int_eq(code, SCOPE_EPANIC);
    ck_assert_ptr_nonnull(scope_error_find(scope_last_error(), EIO));
}

START_TEST(supervisor_without_a_handler_returns_all_errors)
{
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(SUPERVISE, .max_concurrency = 1)) {
        for (int i = 1; i <= 3; i++)
            scope_go(s, return_code, NUMBER(i));
    }
    const struct scope_error *all = scope_last_error();
    ck_assert_int_eq(code, 1);
    ck_assert_uint_eq(all->count, 3);
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(all->errors[i]->code, i + 1);
    ck_assert_ptr_eq(scope_error_find(all, 3), all->errors[2]);
    ck_assert_ptr_null(scope_error_find(all, 4));
}

START_TEST(error_list_is_capped_counts_the_rest_and_keeps_a_panic)
{
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(SUPERVISE, .max_concurrency = 1)) {
        for (int i = 0; i < 99; i++)
            scope_go(s, return_code, NUMBER(EIO));
        scope_go(s, panic_task, NULL);
    }
    ck_assert_int_eq(code, EIO);
    ck_assert_uint_eq(scope_last_error()->count, 64);
    ck_assert_uint_eq(scope_last_error()->dropped, 36);
    ck_assert_ptr_nonnull(scope_error_find(scope_last_error(), SCOPE_EPANIC));
}

static void run_to_end(struct scope *s, scope_fn *task, void *arg)
{
    struct scope_task *handle;
    scope_spawn(s, task, arg, SCOPE_TASK(.handle = &handle));
    scope_task_join(handle);
}

START_TEST(success_outranks_failures_refusals_and_skipped_work)
{
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(FIRST_SUCCESS)) {
        scope_go(s, sleep_until_cancelled, NULL);
        run_to_end(s, return_code, NUMBER(EIO));
        scope_go(s, NULL, NULL);
        ck_assert(!scope_cancelled());
        scope_go(s, return_code, NULL);
        wait_until_cancelled();
        code = scope_go(s, must_not_run, NULL);
    }
    ck_assert_int_eq(code, 0);
}

static int end_after_cancel(struct scope *s, void *code)
{
    scope_ready();
    wait_until_cancelled();
    return return_code(s, code);
}

/* The task must start before the deadline, so a loaded machine gets longer ones. */
static int outlast_deadline(enum scope_policy policy, int task_code)
{
    for (int64_t timeout = SCOPE_MS(5);; timeout *= 2) {
        int code, spawned = 0;
        SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(.policy = policy, .timeout = timeout)) {
            spawned =
                scope_spawn(s, end_after_cancel, NUMBER(task_code), SCOPE_TASK(.wait_ready = true));
        }
        if (spawned == 0)
            return code;
    }
}

START_TEST(success_outranks_the_deadline)
{
    ck_assert_int_eq(outlast_deadline(SCOPE_FIRST_SUCCESS, 0), 0);
}

START_TEST(first_success_fails_if_all_fail_and_the_body_does_not_count)
{
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(FIRST_SUCCESS)) {
        scope_go(s, return_code, NUMBER(EIO));
        scope_go(s, return_code, NUMBER(EIO));
    }
    ck_assert_int_eq(code, EIO);
    ck_assert_uint_eq(scope_last_error()->count, 2);
    ck_assert_int_eq(scope_run(return_code, NULL, SCOPE_OPTIONS(FIRST_SUCCESS)), ENODATA);
}

START_TEST(success_hides_neither_a_panic_nor_the_body_s_failure)
{
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(FIRST_SUCCESS)) {
        run_to_end(s, return_code, NUMBER(EIO));
        run_to_end(s, panic_task, NULL);
        scope_go(s, return_code, NULL);
    }
    ck_assert_int_eq(code, SCOPE_EPANIC);
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(FIRST_SUCCESS)) {
        run_to_end(s, return_code, NULL);
        code = EPROTO;
    }
    ck_assert_int_eq(code, EPROTO);
}

START_TEST(first_success_without_a_winner_returns_the_first_real_error)
{
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(FIRST_SUCCESS)) {
        run_to_end(s, return_code, NUMBER(EIO));
        code = EPROTO;
    }
    ck_assert_int_eq(code, EIO);
    ck_assert_ptr_nonnull(scope_error_find(scope_last_error(), EPROTO));
}

START_TEST(timeout_is_reported_when_work_is_cut_short_or_skipped)
{
    ck_assert_int_eq(scope_run(sleep_until_cancelled, NULL, SCOPE_OPTIONS(.timeout = SCOPE_MS(1))),
                     SCOPE_ETIMEDOUT);
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(.policy = _i, .deadline = scope_now() - 1)) {
        scope_go(s, must_not_run, NULL);
    }
    ck_assert_int_eq(code, SCOPE_ETIMEDOUT);
}

START_TEST(task_that_ignores_the_deadline_is_waited_for_and_may_succeed)
{
    ck_assert_int_eq(outlast_deadline(SCOPE_FAIL_FAST, 0), 0);
}

START_TEST(real_error_outranks_the_deadline)
{
    ck_assert_int_eq(outlast_deadline(SCOPE_FAIL_FAST, ETIMEDOUT), ETIMEDOUT);
}

START_TEST(ancestor_s_deadline_is_a_cancellation_with_a_cause)
{
    int code;
    int64_t deadline = scope_now() + SCOPE_MS(2);
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(.deadline = deadline)) {
        SCOPE_BLOCK (inner, &code, SCOPE_OPTIONS(.timeout = SCOPE_SECONDS(1000))) {
            ck_assert_int_eq(scope_deadline(), deadline);
            code = scope_sleep(SCOPE_FOREVER);
        }
        ck_assert_int_eq(code, SCOPE_ECANCELED);
        ck_assert_int_eq(scope_last_error()->cause->code, SCOPE_ETIMEDOUT);
    }
    ck_assert_int_eq(code, SCOPE_ETIMEDOUT);
}

START_TEST(huge_timeout_saturates)
{
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(.timeout = INT64_MAX - 1)) {
        ck_assert_int_eq(scope_deadline(), SCOPE_FOREVER);
        code = scope_sleep(1);
    }
    ck_assert_int_eq(code, 0);
}

static int time_out_or_finish(struct scope *s, void *arg)
{
    intptr_t i = (intptr_t)arg;
    if (i % 3 == 0)
        return scope_run(return_code, NULL, SCOPE_OPTIONS(.timeout = SCOPE_SECONDS(1000 - i)));
    int64_t deadline = scope_now() + SCOPE_MS(i * 7 % 20);
    int code = scope_run(sleep_until_cancelled, NULL, SCOPE_OPTIONS(.deadline = deadline));
    return code == SCOPE_ETIMEDOUT && scope_now() >= deadline ? 0 : EPROTO;
}

START_TEST(many_deadlines_each_fire_and_none_early)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        for (int i = 0; i < 100; i++)
            scope_go(s, time_out_or_finish, NUMBER(i));
    }
    ck_assert_int_eq(code, 0);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, first_failure_cancels_the_rest_whose_cancellation_is_no_failure);
    tcase_add_test(tests, supervised_sibling_lives_on_until_the_supervisor_is_cancelled);
    tcase_add_test(tests, handled_failures_let_the_supervisor_complete);
    tcase_add_test(tests, handler_that_panics_has_handled_nothing);
    tcase_add_test(tests, supervisor_without_a_handler_returns_all_errors);
    tcase_add_test(tests, error_list_is_capped_counts_the_rest_and_keeps_a_panic);
    tcase_add_test(tests, success_outranks_failures_refusals_and_skipped_work);
    tcase_add_test(tests, success_outranks_the_deadline);
    tcase_add_test(tests, first_success_fails_if_all_fail_and_the_body_does_not_count);
    tcase_add_test(tests, success_hides_neither_a_panic_nor_the_body_s_failure);
    tcase_add_test(tests, first_success_without_a_winner_returns_the_first_real_error);
    tcase_add_loop_test(tests, timeout_is_reported_when_work_is_cut_short_or_skipped, 0, 3);
    tcase_add_test(tests, task_that_ignores_the_deadline_is_waited_for_and_may_succeed);
    tcase_add_test(tests, real_error_outranks_the_deadline);
    tcase_add_test(tests, ancestor_s_deadline_is_a_cancellation_with_a_cause);
    tcase_add_test(tests, huge_timeout_saturates);
    tcase_add_test(tests, many_deadlines_each_fire_and_none_early);
}
