/* Opening and joining, the body's locals, nesting, and what a scope owns. */
#include "libscope/common.h"

static int spawn_hundred(struct scope *s, void *counter)
{
    for (int i = 0; i < 100; i++)
        scope_go(s, count_task, counter);
    return 0;
}

static int spawn_spawners(struct scope *s, void *counter)
{
    for (int i = 0; i < 100; i++)
        scope_go(s, spawn_hundred, counter);
    return 0;
}

START_TEST(joins_tasks_and_the_tasks_that_they_spawn)
{
    atomic_int count = 0;
    ck_assert_int_eq(scope_run(spawn_spawners, &count, NULL), 0);
    ck_assert_int_eq(count, 10000);
}

START_TEST(core_names_are_also_functions)
{
    atomic_int count = 0;
    ck_assert_int_eq((scope_run)(spawn_hundred, &count, NULL), 0);
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        (scope_go)(s, count_task, &count);
        (scope_spawn)(s, count_task, &count, NULL);
        (scope_go_copy)(s, count_task, &(int){0}, sizeof(int));
    }
    ck_assert_int_eq(code, 0);
    ck_assert_int_eq(count, 102);
}

static int fail_beside_sleeper(struct scope *s, void *arg)
{
    struct sleeper *sleeper = arg;
    scope_go(s, sleep_until_cancelled, sleeper);
    wait_until(&sleeper->started, 1);
    return EPROTO;
}

static int panic_beside_sleeper(struct scope *s, void *sleeper)
{
    fail_beside_sleeper(s, sleeper);
    scope_panic("in the body");
}

START_TEST(failing_body_cancels_and_joins_under_every_policy)
{
    struct sleeper sleeper = {0};
    ck_assert_int_eq(scope_run(fail_beside_sleeper, &sleeper, SCOPE_OPTIONS(.policy = _i)), EPROTO);
    ck_assert_int_eq(sleeper.cleaned, 1);
    sleeper.started = 0;
    ck_assert_int_eq(scope_run(panic_beside_sleeper, &sleeper, SCOPE_OPTIONS(.policy = _i)),
                     SCOPE_EPANIC);
    ck_assert_int_eq(sleeper.cleaned, 2);
}

static int leave_block(struct sleeper *sleeper, int *code)
{
    SCOPE_BLOCK (s, code, NULL) {
        return fail_beside_sleeper(s, sleeper);
    }
    return 0;
}

START_TEST(return_from_a_block_cancels_and_joins)
{
    struct sleeper sleeper = {0};
    int code;
    ck_assert_int_eq(leave_block(&sleeper, &code), EPROTO);
    ck_assert_int_eq(code, SCOPE_ECANCELED);
    ck_assert_int_eq(sleeper.cleaned, 1);
}

START_TEST(break_joins_and_the_result_is_the_body_s)
{
    atomic_int count = 0;
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        spawn_hundred(s, &count);
        break;
    }
    ck_assert_int_eq(code, 0);
    ck_assert_int_eq(count, 100);
    SCOPE_BLOCK (s, &code, NULL) {
        scope_go(s, sleep_until_cancelled, NULL);
        code = scope_fail(EPROTO, "bad header");
        break;
    }
    ck_assert_int_eq(code, EPROTO);
    ck_assert_str_eq(scope_last_error()->message, "bad header");
}

static int panic_in_block(struct scope *outer, void *sleeper)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        panic_beside_sleeper(s, sleeper);
    }
    return must_not_run(outer, NULL);
}

START_TEST(panic_in_a_block_joins_it_and_reaches_the_enclosing_task)
{
    struct sleeper sleeper = {0};
    ck_assert_int_eq(scope_run(panic_in_block, &sleeper, NULL), SCOPE_EPANIC);
    ck_assert_int_eq(sleeper.cleaned, 1);
    assert_contains(scope_last_error()->message, "in the body");
}

static int pass_local(struct scope *s, void *unused)
{
    int local = 0;
    ck_assert_int_eq(scope_go(s, must_not_run, &local), EINVAL);
    return 0;
}

static int pass_local_from_task(struct scope *s, void *done)
{
    scope_go(s, pass_local, NULL);
    if (done)
        wait_until_cancelled(); /* so that a worker runs it, and not this thread */
    return 0;
}

START_TEST(argument_in_a_dying_frame_is_refused_with_the_remedy)
{
    ck_assert_int_eq(scope_run(_i ? pass_local_from_task : pass_local, NUMBER(_i == 2), NULL),
                     EINVAL);
    assert_contains(scope_last_error()->message, "scope_go_copy");
}

static void ignore_argument(void *unused)
{
}

static int expect_own_scope(struct scope *s, void *same)
{
    return s == same ? 0 : EPROTO;
}

static int pass_own_scope(struct scope *s, void *unused)
{
    scope_go(s, expect_own_scope, s);
    scope_spawn(s, expect_own_scope, s, SCOPE_TASK(.name = "with options"));
    return scope_defer(s, ignore_argument, s);
}

START_TEST(scope_itself_is_no_dying_argument)
{
    ck_assert_int_eq(scope_run(pass_own_scope, NULL, NULL), 0);
}

static int check_pattern(struct scope *s, void *arg)
{
    const unsigned char *bytes = arg;
    ck_assert_uint_eq((uintptr_t)arg % _Alignof(max_align_t), 0);
    for (int i = 0; i < bytes[0]; i++)
        if (bytes[i] != bytes[0])
            return EILSEQ;
    return 0;
}

static int pass_copies(struct scope *s, void *unused)
{
    unsigned char bytes[200];
    for (size_t size = 1; size <= sizeof bytes; size++)
        scope_go_copy(s, check_pattern, memset(bytes, (int)size, size), size);
    return 0;
}

START_TEST(copied_arguments_of_any_size_outlive_the_body)
{
    ck_assert_int_eq(scope_run(pass_copies, NULL, NULL), 0);
}

static char order[8];

static void note(void *letter)
{
    order[strlen(order)] = *(char *)letter;
}

static int note_task(struct scope *s, void *letter)
{
    note(letter);
    return 0;
}

static int own_things(struct scope *s, void *unused)
{
    char *letters = scope_alloc(s, 4);
    ck_assert_mem_eq(letters, "\0\0\0", 4);
    memcpy(letters, "abt", 4);
    scope_defer(s, note, &letters[0]);
    scope_defer(s, note, &letters[1]);
    return scope_go(s, note_task, &letters[2]);
}

START_TEST(deferred_cleanups_run_after_the_join_newest_first)
{
    ck_assert_int_eq(scope_run(own_things, NULL, NULL), 0);
    ck_assert_str_eq(order, "tba");
}

static void spawn_late(void *s)
{
    ck_assert(!scope_cancelled());
    ck_assert_int_eq(scope_go(s, must_not_run, NULL), SCOPE_ECANCELED);
    scope_panic("in a cleanup");
}

START_TEST(deferred_cleanup_cannot_spawn_and_its_panic_stops_no_other)
{
    atomic_int count = 0;
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        scope_defer(s, count_call, &count);
        scope_defer(s, spawn_late, s);
    }
    ck_assert_int_eq(code, SCOPE_EPANIC);
    ck_assert_int_eq(count, 1);
}

static int spawn_failure(struct scope *s, void *code)
{
    return scope_go(s, return_code, code);
}

START_TEST(nested_error_goes_to_its_caller_and_nobody_else)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        ck_assert_int_eq(scope_run(spawn_failure, NUMBER(EIO), NULL), EIO);
        ck_assert(!scope_cancelled());
    }
    ck_assert_int_eq(code, 0);
}

static int descend(struct scope *s, void *depth)
{
    if (!depth)
        return return_code(s, NUMBER(EIO));
    return scope_run(descend, NUMBER((intptr_t)depth - 1), NULL);
}

START_TEST(returning_a_nested_result_carries_the_whole_error)
{
    ck_assert_int_eq(descend(NULL, NUMBER(1000)), EIO);
    ck_assert_str_eq(scope_last_error()->message, "failure 5");
}

START_TEST(nested_scope_inherits_neither_policy_nor_limit)
{
    atomic_int failures = 0;
    struct sleeper sleeper = {0};
    int code, inner_code = 0;
    SCOPE_BLOCK (s, &code,
                 SCOPE_OPTIONS(SUPERVISE, .max_concurrency = 1, .on_failure = count_failure,
                               .on_failure_arg = &failures)) {
        SCOPE_BLOCK (inner, &inner_code, NULL) {
            scope_go(inner, sleep_until_cancelled, &sleeper);
            scope_go(inner, return_code, NUMBER(EIO));
        }
    }
    ck_assert_int_eq(inner_code, EIO);
    ck_assert_int_eq(code, 0);
    ck_assert_int_eq(failures, 0);
}

START_TEST(invalid_options_are_refused_before_the_body_runs)
{
    const struct {
        const struct scope_options *options;
        const char *message;
    } cases[] = {
        {&(struct scope_options){.name = "no size"}, "SCOPE_OPTIONS"},
        {SCOPE_OPTIONS(.policy = 9), "no policy"},
        {SCOPE_OPTIONS(.max_concurrency = -1), "max_concurrency"},
        {SCOPE_OPTIONS(.on_failure = count_failure), "SCOPE_SUPERVISE"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ck_assert_int_eq(scope_run(must_not_run, NULL, cases[i].options), EINVAL);
        assert_contains(scope_last_error()->message, cases[i].message);
        int code;
        SCOPE_BLOCK (s, &code, cases[i].options) {
            must_not_run(s, NULL);
        }
        ck_assert_int_eq(code, EINVAL);
    }
}

START_TEST(options_from_a_newer_header_work_unless_they_are_set)
{
    struct {
        struct scope_options known;
        long added;
    } newer;
    memset(&newer, 0, sizeof newer);
    newer.known.size = sizeof newer;
    ck_assert_int_eq(scope_run(return_code, NULL, &newer.known), 0);
    newer.added = 1;
    ck_assert_int_eq(scope_run(must_not_run, NULL, &newer.known), EINVAL);
    assert_contains(scope_last_error()->message, "newer libscope");
}

START_TEST(null_is_an_error_and_cleanups_still_run)
{
    atomic_int count = 0;
    ck_assert_int_eq(scope_run(NULL, NULL, NULL), EINVAL);
    ck_assert_int_eq(scope_go(NULL, must_not_run, NULL), EINVAL);
    ck_assert_int_eq(scope_spawn(NULL, must_not_run, &count, SCOPE_TASK(.destroy = count_call)),
                     EINVAL);
    ck_assert_int_eq(scope_defer(NULL, count_call, &count), EINVAL);
    ck_assert_int_eq(scope_finally(count_call, &count), EINVAL);
    ck_assert_int_eq(count, 3);
    ck_assert_ptr_null(scope_alloc(NULL, 1));
    ck_assert_int_eq(scope_task_join(NULL), EINVAL);
    ck_assert_int_eq(scope_on_cancel(count_call, &count), EINVAL);
    ck_assert_int_eq(scope_dump(NULL), EINVAL);
}

START_TEST(unchecked_refusal_never_ends_in_success)
{
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(.policy = _i)) {
        scope_go(s, NULL, NULL);
    }
    ck_assert_int_eq(code, EINVAL);
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(.policy = _i)) {
        ck_assert_ptr_null(scope_alloc(s, PTRDIFF_MAX));
    }
    ck_assert_int_eq(code, ENOMEM);
}

static int open_inner(struct scope *s, void *sleeper)
{
    return scope_run(sleep_until_cancelled, sleeper, SCOPE_OPTIONS(.name = "inner"));
}

START_TEST(dump_shows_the_named_tree)
{
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(.name = "outer")) {
        scope_spawn(s, open_inner, NULL, SCOPE_TASK(.name = "a\x1b", .dedicated = _i));
        wait_for_dump(", waiting\n");
        char *text = dump_text();
        int end = 0;
        sscanf(text, "scope outer at %*s\n  task a\\x1b at %*s\n    scope inner at %*s waiting\n%n",
               &end);
        ck_assert_msg(end == (int)strlen(text), "%s", text);
        assert_contains(text, "\n    scope inner at " __FILE__ ":");
        free(text);
        scope_cancel(s, NULL);
    }
    ck_assert_int_eq(code, SCOPE_ECANCELED);
}

static int churn(struct scope *s, void *unused)
{
    atomic_int count = 0;
    int code = 0;
    while (!code)
        code = scope_run(spawn_hundred, &count, NULL);
    return code;
}

START_TEST(dump_is_safe_while_tasks_come_and_go)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        scope_spawn(s, churn, NULL, SCOPE_TASK(.daemon = true));
        for (int i = 0; i < 100; i++)
            wait_for_dump("task churn");
    }
    ck_assert_int_eq(code, 0);
}

static int pass_argument_on(struct scope *s, void *copy)
{
    int code;
    SCOPE_BLOCK (inner, &code, NULL) {
        scope_go(inner, count_task, copy);
    }
    ck_assert_int_eq(code, 0);
    return scope_go(s, must_not_run, copy);
}

START_TEST(copied_argument_of_any_size_dies_with_its_task)
{
    atomic_int counters[100] = {0};
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        scope_go_copy(s, pass_argument_on, counters, _i % 2 ? sizeof counters : sizeof *counters);
        if (_i / 2) /* so that a worker runs it */
            wait_until_cancelled();
    }
    ck_assert_int_eq(code, EINVAL);
    assert_contains(scope_last_error()->message, "scope_go_copy");
}

START_TEST(options_from_an_older_header_get_defaults_for_the_rest)
{
    struct scope_options older;
    struct scope_task_options older_task;
    memset(&older, 0xff, sizeof older);
    memset(&older_task, 0xff, sizeof older_task);
    older.size = offsetof(struct scope_options, timeout);
    older.name = "old scope";
    older_task.size = offsetof(struct scope_task_options, copy);
    older_task.name = "old task";
    ck_assert_int_eq(scope_run(return_code, NUMBER(EIO), &older), EIO);
    ck_assert_str_eq(scope_last_error()->task, "old scope");
    int code;
    SCOPE_BLOCK (s, &code, &older) {
        scope_spawn(s, return_code, NUMBER(EIO), &older_task);
    }
    ck_assert_int_eq(code, EIO);
    ck_assert_str_eq(scope_last_error()->task, "old task");
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, joins_tasks_and_the_tasks_that_they_spawn);
    tcase_add_test(tests, core_names_are_also_functions);
    tcase_add_loop_test(tests, failing_body_cancels_and_joins_under_every_policy, 0, 3);
    tcase_add_test(tests, return_from_a_block_cancels_and_joins);
    tcase_add_test(tests, break_joins_and_the_result_is_the_body_s);
    tcase_add_test(tests, panic_in_a_block_joins_it_and_reaches_the_enclosing_task);
    tcase_add_loop_test(tests, argument_in_a_dying_frame_is_refused_with_the_remedy, 0, 3);
    tcase_add_test(tests, scope_itself_is_no_dying_argument);
    tcase_add_test(tests, copied_arguments_of_any_size_outlive_the_body);
    tcase_add_test(tests, deferred_cleanups_run_after_the_join_newest_first);
    tcase_add_test(tests, deferred_cleanup_cannot_spawn_and_its_panic_stops_no_other);
    tcase_add_test(tests, nested_error_goes_to_its_caller_and_nobody_else);
    tcase_add_test(tests, returning_a_nested_result_carries_the_whole_error);
    tcase_add_test(tests, nested_scope_inherits_neither_policy_nor_limit);
    tcase_add_test(tests, invalid_options_are_refused_before_the_body_runs);
    tcase_add_test(tests, options_from_a_newer_header_work_unless_they_are_set);
    tcase_add_test(tests, null_is_an_error_and_cleanups_still_run);
    tcase_add_loop_test(tests, unchecked_refusal_never_ends_in_success, 0, 3);
    tcase_add_loop_test(tests, dump_shows_the_named_tree, 0, 2);
    tcase_add_test(tests, dump_is_safe_while_tasks_come_and_go);
    tcase_add_loop_test(tests, copied_argument_of_any_size_dies_with_its_task, 0, 4);
    tcase_add_test(tests, options_from_an_older_header_get_defaults_for_the_rest);
}
