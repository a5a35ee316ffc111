/* Python's waits by name, their holders, and the hangs that they make. */
#include "scopecheck/python/python.h"

static const struct wait_case {
    const char *thread, *wait, *on;
    enum { NOBODY, RECORDED, LIKELY } holder;
} waits[] = {
    {"holder", "Event.wait", "ready", NOBODY},
    {"lock", "Lock.acquire", "journal", LIKELY},
    {"timed_lock", "Lock.acquire", "journal", LIKELY},
    {"rlock", "RLock.acquire", "registry", RECORDED},
    {"attribute", "Lock.acquire", "account.guard", LIKELY},
    {"conditions_lock", "Condition.acquire", "account.changed", LIKELY},
    {"unheld", "Lock.acquire", "bare", NOBODY},
    {"taken_since", "Lock.acquire", "released", NOBODY},
    {"condition", "Condition.wait_for", "changed", NOBODY},
    {"get", "Queue.get", "inbox", NOBODY},
    {"simple_get", "SimpleQueue.get", "jobs", NOBODY},
    {"result", "Future.result", "future", NOBODY},
    {"semaphore", "Semaphore.acquire", "slots", NOBODY},
    {"join", "Thread.join", "", RECORDED},
};

static bool all_have_blocked(const struct run *run)
{
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
        const char *wait = text_of(thread_named(run, waits[i].thread).group, "wait");
        if (g_strv_contains(ARGS("running", "GIL", "pthread_mutex_lock", "pthread_cond_wait"),
                            wait))
            return false;
    }
    return true;
}

static json_int_t number_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

START_TEST(each_wait_has_its_name_its_variable_and_its_holder)
{
    const struct run *target = target_start(PYTHON("waits.py"));
    const struct run *run = CHECK(target->pid);
    WHILE (run, !all_have_blocked(run))
        run = CHECK(target->pid);
    expect_counts(run, 0);
    expect(run, thread_named(run, "MainThread").thread, "the main thread has no name");

    json_int_t holder = number_of(thread_named(run, "holder").thread, "tid");
    for (const struct wait_case *row = waits; row < waits + G_N_ELEMENTS(waits); row++) {
        struct reported found = thread_named(run, row->thread);
        expect(run,
               g_str_equal(text_of(found.group, "wait"), row->wait) &&
                   g_str_equal(text_of(found.thread, "wait_on"), row->on),
               "%s is not in %s on '%s'", row->thread, row->wait, row->on);
        expect(run,
               number_of(found.thread, "waits_for") == (row->holder == RECORDED ? holder : 0) &&
                   number_of(found.thread, "likely_holder") == (row->holder == LIKELY ? holder : 0),
               "%s has the wrong holder", row->thread);
    }
}
END_TEST

static const struct {
    const char *name;
    const char *says, *mark;
    bool proven;
} hangs[] = {
    {"locks", "likely deadlock", "second", false},
    {"rlocks", "deadlock: thread 2 waits for RLock second, held by thread 3", "second", true},
    {"forked_lock", "likely held at fork by the parent's thread 2", "holder", false},
    {"forked_rlock", "held at fork by the parent's thread 2", "holder", false},
    {"abandoned_rlock", "RLock lock", "abandoned", false},
    {"gil", "waits for the GIL, held by thread 1", "join", true},
    {"gil_beside_idle_thread", "waits for the GIL, held by thread 1", "join", true},
    {"waiting_at_exit", "Thread.join at exit", "waiting", false},
    {"polling_at_exit", "Thread.join at exit", "polling", false}, /* as a long wait */
};

START_TEST(a_hang_is_told_unprompted)
{
    struct run *run = START(PYTHON("hangs.py", hangs[_i].name));
    run_await(run, hangs[_i].says);
    run_await(run, format("hangs.py:%d\n", marked_line(SCRIPT("hangs.py"), hangs[_i].mark)));
    if (!run_has_ended(run))
        kill(run->pid, SIGTERM);
    run_finish(run);
    expect(run, (summary_count(run, "leaked") > 0) == hangs[_i].proven, "the proof is wrong");
}
END_TEST

static bool is_in(const struct run *run, const char *thread, const char *wait)
{
    return g_str_equal(text_of(thread_named(run, thread).group, "wait"), wait);
}

START_TEST(a_join_that_ctrl_c_would_end_is_not_proven)
{
    struct run *target = target_start(PYTHON("hangs.py", "two_joiners"));
    const struct run *run = CHECK(target->pid);
    WHILE (run, !is_in(run, "MainThread", "Thread.join") || !is_in(run, "holder", "Thread.join") ||
                    !is_in(run, "taker", "RLock.acquire"))
        run = CHECK(target->pid);
    bool releases = g_file_test("releases", G_FILE_TEST_EXISTS);
    expect_counts(run, .leaked = releases ? 0 : 2);
    kill(target->pid, releases ? SIGINT : SIGKILL);
    run_finish(target);
    expect_status(target, releases ? 0 : -SIGKILL);
}
END_TEST

START_TEST(a_gil_that_is_changing_hands_has_no_sure_holder)
{
    const struct run *target = target_start(ARGS(SYSTEM_PYTHON, "-B", SCRIPT("hangs.py"),
                                                 "gil_changing_hands", FIXTURE("gil_mutex.so")));
    const struct run *run = CHECK(target->pid);
    WHILE (run, !strstr(run->err, "[pthread_join"))
        run = CHECK(target->pid);
    expect_counts(run, 0);
    expect_text(run, "the GIL, likely held by thread 1");
}
END_TEST

START_TEST(a_gil_whose_state_may_be_lent_has_no_sure_holder)
{
    struct run *target = target_start(
        ARGS(SYSTEM_PYTHON, "-B", SCRIPT("hangs.py"), "gil_lent", FIXTURE("gil_lender.so")));
    const struct run *run = CHECK(target->pid);
    WHILE (run, !strstr(run->err, "[pthread_join") || !strstr(run->err, "[GIL"))
        run = CHECK(target->pid);
    expect_counts(run, 0);
    ck_assert(g_file_set_contents("let-go", "", 0, NULL));
    run_finish(target);
    expect_status(target, 0);
}
END_TEST

START_TEST(an_alarm_that_ctypes_has_set_is_allowed_for)
{
    struct run *run = RUN(PYTHON("hangs.py", "ended_by_alarm"));
    expect_output(run, "went on\n");
    expect_no_text(run, "scopecheck ended the process");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    tcase_add_test(tests, each_wait_has_its_name_its_variable_and_its_holder);
    ADD_ROWS(tests, a_hang_is_told_unprompted, hangs);
    tcase_add_test(tests, a_join_that_ctrl_c_would_end_is_not_proven);
    tcase_add_test(tests, a_gil_that_is_changing_hands_has_no_sure_holder);
    tcase_add_test(tests, a_gil_whose_state_may_be_lent_has_no_sure_holder);
    tcase_add_test(tests, an_alarm_that_ctypes_has_set_is_allowed_for);
}
