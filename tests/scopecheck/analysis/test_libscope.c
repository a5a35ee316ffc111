/* libscope's scopes and tasks, as scopecheck sees them. */
#include "support/running.h"
#include "support/scopes.h"

#include <signal.h>

static const struct {
    const char *name;
} raw_modes[] = {{"in-body"}, {"in-block"}, {"in-task"},   {"in-dedicated-task"},
                 {"nested"},  {"deferred"}, {"in-region"}, {"stopping"}};

START_TEST(a_raw_thread_outlives_its_scope)
{
    const char *mode = raw_modes[ROW(_i)].name;
    struct run *run = RUN(ARGS(FIXTURE("raw_threads"), mode, "leak"), .way = WAY(_i));
    expect_counts(run, .outlived = 1);
    expect_status(run, 23);
    json_t *finding = expect_scope(run, "outlived", "scope", "request");
    expect(run, has_function(finding, "created", "start_helper"), "its creator is not named");
    expect_text(run, "outlived: request (");
    expect_text(run, "raw_threads.c:");

    run = RUN(ARGS(FIXTURE("raw_threads"), mode, "clean"), .way = WAY(_i));
    expect_clean(run);
}
END_TEST

static const struct {
    const char *name, *wait;
    int others; /* tasks that can run, in the leaking and the clean twin */
    int others_if_clean;
} task_modes[] = {
    {"foreign_wait", "sem_wait", 0, 0},
    {"foreign_wait_with_deadline", "sem_wait", 0, 0},
    {"foreign_wait_with_sibling", "sem_wait", 1, 1},
    {"dedicated", "sem_wait", 0, 0},
    {"callback", "sem_wait", 0, 0},
    {"channel", "scope_receive", 0, 0},
    {"deadline", "scope_receive", 0, 0},
    {"shield", "scope_receive", 0, 0},
    {"interruptible", "scope_receive", 0, 0},
    {"cancellable", "scope_receive", 0, 0},
    {"sibling", "scope_receive", 0, 1},
    {"handle", "scope_receive", 0, 0},
    {"sleep_with_deadline", "scope_sleep", 0, 0},
    {"sleep_with_interrupt", "scope_sleep", 0, 0},
    {"cycle", "pthread_mutex_lock", 0, 0},
    {"selection", "scope_select", 0, 0},
    {"semaphore", "scope_sem_wait", 0, 0},
    {"condition", "scope_cond_wait", 0, 0},
    {"mutex_cycle", "scope_mutex_lock", 0, 0},
    {"mutex_with_deadline", "scope_mutex_lock", 0, 0},
    {"mutex_holder", "scope_mutex_lock", 0, 1},
};

static void expect_named_task(const struct run *run, const char *wait)
{
    json_t *finding = finding_with(run, "wait", wait);
    json_t *thread = json_array_get(json_object_get(finding, "threads"), 0);
    json_t *task = json_object_get(thread, "task"), *scopes = json_object_get(thread, "scopes");
    expect(run, g_str_equal(text_of(finding, "verdict"), "leaked"), "the task is not leaked");
    expect(run,
           g_str_equal(text_of(task, "name"), "fetch") &&
               g_str_has_suffix(text_of(task, "file"), "tasks.c"),
           "the task lacks its name or site");
    expect(run,
           json_array_size(scopes) == 2 &&
               g_str_equal(text_of(json_array_get(scopes, 0), "name"), "request") &&
               g_str_equal(text_of(json_array_get(scopes, 1), "name"), "server"),
           "the task lacks its scopes");
    expect(run, strstr(text_of(finding_with(run, "wait", "scope join"), "why"), "task fetch ("),
           "the join does not name the task");
}

/* The pool shuts down before a check at exit, and is still there for one in mid-run. */
static struct run *check_tasks(const char *program, int index, const char *twin)
{
    const char *mode = task_modes[ROW(index)].name;
    if (index % 2 == 0)
        return RUN(ARGS(program, mode, twin));
    struct run *run = START(ARGS(program, mode, twin, "pause"));
    run_await(run, "resting");
    kill(run->pid, SIGTERM);
    return run_finish(run);
}

START_TEST(a_task_that_nothing_can_wake_is_leaked_with_its_owner)
{
    struct run *run = check_tasks(FIXTURE("tasks"), _i, "leak");
    expect_counts(run, .leaked = 2, .outlived = _i % 2 ? 0 : task_modes[ROW(_i)].others);
    expect_named_task(run, task_modes[ROW(_i)].wait);
    expect_no_text(run, "scope-w");
}
END_TEST

START_TEST(a_task_that_something_could_wake_is_not)
{
    struct run *run = check_tasks(FIXTURE("tasks"), _i, "clean");
    expect_counts(run, .outlived = _i % 2 ? 0 : 2 + task_modes[ROW(_i)].others_if_clean);
    expect_text(run, " fetch (tasks.c:");
    expect_no_text(run, "scope-w");
    expect_no_text(run, "libscope has work under way");
}
END_TEST

static const struct {
    const char *name, *texts[3];
} explained_modes[] = {
    {"mutex_cycle", {"deadlock: ", "waits for mutex table_mutex, held by thread 2"}},
    {"mutex_holder", {"mutex table_mutex is held by a task or thread that has ended"}},
    {"descriptors", {"[scope_read", "waits on: descriptor ", " fetch (tasks.c:"}},
    {"process", {"[scope_exec", "waits on: its subprocess", " cat (tasks.c:"}},
};

START_TEST(a_stuck_task_is_named_with_what_it_waits_for)
{
    struct run *run = RUN(ARGS(FIXTURE("tasks"), explained_modes[_i].name, "leak"));
    for (size_t i = 0; i < 3 && explained_modes[_i].texts[i]; i++)
        expect_text(run, explained_modes[_i].texts[i]);
    expect_no_text(run, "poll");
}
END_TEST

START_TEST(a_static_libscope_is_understood_too)
{
    struct run *run = RUN(ARGS(FIXTURE("tasks.embedded"), "channel", "leak"));
    expect_counts(run, .leaked = 2);
    expect_named_task(run, "scope wait");
}
END_TEST

START_TEST(the_shim_is_not_needed)
{
    struct run *program = START(ARGS(FIXTURE("tasks"), "channel", "leak", "pause"), .way = NATIVE);
    run_await(program, "resting");
    g_autofree char *option = g_strdup_printf("--pid=%d", program->pid);
    struct run *run = RUN(NULL, ARGS(option));
    expect_counts(run, .leaked = 2);
    expect_named_task(run, "scope_receive");
    expect_no_text(run, "scope-w");
}
END_TEST

START_TEST(a_dump_of_the_first_libscope_is_read)
{
    struct run *target = target_start_dumpable(ARGS(
        "env", format("LD_PRELOAD=%s", FIXTURE("libscope_v1.so")), FIXTURE("services"), "quiet"));
    struct run *dump = check_dump(target, target->pid, _i);
    expect_text(dump, "task: fetch (old.c:2)");
    expect_text(dump, "in scope: request (old.c:1)");
    expect_text(dump, "its scope has a deadline");
}
END_TEST

START_TEST(a_deadlock_through_a_join_ends_the_process)
{
    struct run *run = RUN(ARGS(FIXTURE("tasks"), "cycle", "leak", "join"));
    expect_status(run, 23);
    expect_counts(run, .leaked = 3);
    expect_text(run, "deadlock: thread 2 joins task fetch (tasks.c:");
}
END_TEST

START_TEST(the_pools_idle_threads_hide_no_hang)
{
    struct run *timed = START(ARGS(FIXTURE("tasks"), "deadline", "clean", "join"),
                              ARGS("--on-hang=kill", "--timeout=2"));
    struct run *run = RUN(ARGS(FIXTURE("tasks"), "channel", "leak", "join"));
    expect_status(run, 23);
    expect_counts(run, .leaked = 3);
    run_finish(timed);
    expect_status(timed, 124);
}
END_TEST

START_TEST(a_scope_that_could_not_be_checked_fails_the_run)
{
    share_with_nobody(BUILT("scopecheck/.libs/libscopecheck.so.0"));
    struct run *run = RUN(ARGS(FIXTURE("raw_threads"), "in-body", "leak"),
                          .env = ARGS("LD_PRELOAD=./libscopecheck.so.0"), .way = NATIVE);
    expect_status(run, 125);
    expect_text(run, "not checked");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS_BOTH_WAYS(tests, a_raw_thread_outlives_its_scope, raw_modes);
    for (int i = 0; i < 2 * (int)G_N_ELEMENTS(task_modes); i++) {
        const char *name = task_modes[ROW(i)].name, *when = i % 2 ? "in mid-run" : "at exit";
        add_row(tests, a_task_that_nothing_can_wake_is_leaked_with_its_owner, i, "%s %s", name,
                when);
        add_row(tests, a_task_that_something_could_wake_is_not, i, "%s %s", name, when);
    }
    for (int i = 0; i < (int)G_N_ELEMENTS(explained_modes); i++)
        add_row(tests, a_stuck_task_is_named_with_what_it_waits_for, i, "%s",
                explained_modes[i].name);
    tcase_add_test(tests, a_static_libscope_is_understood_too);
    tcase_add_test(tests, the_shim_is_not_needed);
    for (int dumper = KERNEL; dumper <= GCORE; dumper++)
        add_unless(tests, a_dump_of_the_first_libscope_is_read, dumper, dumper_needs(dumper));
    tcase_add_test(tests, a_deadlock_through_a_join_ends_the_process);
    tcase_add_test(tests, the_pools_idle_threads_hide_no_hang);
    tcase_add_test(tests, a_scope_that_could_not_be_checked_fails_the_run);
}
