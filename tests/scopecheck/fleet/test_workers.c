/* Watching services: several of them, their workers, and the threads that they do not join. */
#include "http.h"

#include "target/proc/proc_process.h"
#include "target/proc/procfs.h"

#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>

static size_t processes_in(json_t *report)
{
    return json_array_size(json_object_get(report, "processes"));
}

static json_t *report_so_far(const struct run *watch)
{
    return json_load_file(format("%s/report.json", watch->folder), 0, NULL);
}

START_TEST(pid_may_be_repeated_and_takes_in_descendants)
{
    pid_t master = target_start(FLEET("master"))->pid;
    const char *other = format("--pid=%d", target_start(SERVICE("deadlock"))->pid);
    struct run *run = CHECK(master, other, other);
    ck_assert_uint_eq(processes_in(run->json), 3);
    ck_assert_json_int(run->json, "processes/0/pid", master);
    expect_counts(run, .leaked = 2);
    expect_status(run, 23);

    run = CHECK(master, "--trace-children=no");
    ck_assert_uint_eq(processes_in(run->json), 1);
    expect_refusal(CHECK(master, format("--pid=%d", G_MAXINT)), "no such process");
}
END_TEST

static void *wait_at(void *barrier)
{
    pthread_barrier_wait(barrier);
    return NULL;
}

START_TEST(descendants_are_found_of_a_process_with_more_threads_than_there_are_processes)
{
    pid_t master = target_start(FLEET("master"))->pid;
    const guint threads = procfs_list(getpid(), "..")->len + 256;
    static pthread_barrier_t end;
    pthread_barrier_init(&end, NULL, threads + 1);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    for (guint i = 0; i < threads; i++)
        ck_assert_int_eq(pthread_create(&(pthread_t){0}, &attributes, wait_at, &end), 0);

    bool complete;
    g_autoptr(GArray) descendants = proc_process_descendants(getpid(), &complete);
    wait_at(&end);
    ck_assert(complete);
    ck_assert_uint_eq(descendants->len, 2);
    ck_assert_int_eq(g_array_index(descendants, pid_t, 0), master);
}
END_TEST

START_TEST(a_descendant_that_cannot_be_checked_is_named_and_fails_only_if_asked)
{
    /* Its user may not look into a process that runs a program which they cannot read. */
    ck_assert_int_eq(chmod(share_with_nobody("/bin/sleep"), 0111), 0);
    const char *script =
        "./sleep 1000 & while readlink /proc/$!/exe >/dev/null; do :; done; exec \"$0\" quiet";
    struct run *parent = START(ARGS("sh", "-c", script, share_with_nobody(FIXTURE("services"))),
                               .way = NATIVE, .unprivileged = true);
    run_await(parent, "ready");
    const char *pid = format("--pid=%d", parent->pid);
    struct run *run = RUN(NULL, ARGS(pid), .unprivileged = true);
    expect_text(run, "was not checked");
    expect_status(run, 0);
    expect_status(RUN(NULL, ARGS(pid, "--fail-on=unchecked"), .unprivileged = true), 125);

    struct run *watch = START(NULL, ARGS(pid, EVERY, "--listen=0"), .unprivileged = true);
    await_more_checks(watch, port_of(watch), 3);
    ck_assert(metric(port_of(watch), "processes{state=\"unchecked\"}") == 1);
    ck_assert(metric(port_of(watch), "checks_total{result=\"failure\"}") == 0);
}
END_TEST

START_TEST(scopecheck_does_not_check_itself)
{
    const char *script = "\"$0\" --pid=$$ --listen=0 --timeout=0.01 --json=own.json; exit $?";
    struct run *run = RUN(ARGS("sh", "-c", script, SCOPECHECK), .way = NATIVE);
    /* Yama may forbid a child to trace its parent. */
    if (run->status != 0)
        expect_text(run, "not permitted");
    else
        ck_assert_uint_eq(processes_in(json_load_file("own.json", 0, NULL)), 1);
}
END_TEST

START_TEST(workers_are_followed_as_they_come_and_go)
{
    struct run *master = target_start(FLEET("master"));
    struct run *watch = START_CHECK(master->pid, EVERY, "--listen=0");
    int port = port_of(watch);
    run_await(watch, "watching");
    await_more_checks(watch, port, 1);
    ck_assert(metric(port, "leaked_threads") == 0);
    ck_assert_uint_eq(processes_in(json_loads(get(port, "/report.json").body, 0, NULL)), 2);

    write_file("more", "");
    run_await(watch, "2 in all");
    WHILE (watch, metric(port, "leaked_threads") != 2)
        continue;
    write_file("enough", "");
    WHILE (watch, metric(port, "leaked_threads") != 0)
        continue;

    /* The healthy worker is forgotten, and the other still fails the run. */
    target_finish(master);
    run_finish(watch);
    ck_assert_uint_eq(processes_in(watch->json), 2);
    expect_counts(watch, .leaked = 2);
    expect_status(watch, 23);
}
END_TEST

START_TEST(a_watch_lasts_until_every_named_process_has_exited)
{
    struct run *first = target_start(SERVICE("quiet")), *second = target_start(SERVICE("quiet"));
    struct run *watch =
        START_CHECK(first->pid, format("--pid=%d", second->pid), EVERY, "--listen=0");
    run_await(watch, format("pid %d: watching", second->pid));
    kill(first->pid, SIGKILL);
    run_await(watch, format("process %d has exited", first->pid));
    await_more_checks(watch, port_of(watch), 2);
    target_finish(second);
    run_finish(watch);
    expect_status(watch, 0);
    ck_assert_uint_eq(processes_in(watch->json), 2);
}
END_TEST

START_TEST(files_are_replaced_after_each_check_and_pipes_written_once)
{
    struct run *target = target_start(SERVICE("leak-again"));
    struct run *watch = START_CHECK(target->pid, EVERY, "--html=page", "--sarif=/dev/stdout");
    run_await(watch, "1 in all");
    json_t *report = report_so_far(watch);
    ck_assert_json_int(report, "summary/leaked", 1);
    ck_assert_json_text(report, "host", g_get_host_name());
    ck_assert(g_date_time_new_from_iso8601(text_of(report, "time"), NULL));
    ck_assert_has(read_file("page", NULL), format(" on %s at ", g_get_host_name()));

    write_file("more", "");
    WHILE (watch, json_integer_value(json_at(report, "summary/leaked")) != 3)
        ck_assert_msg((report = report_so_far(watch)), "the file was not whole");
    target_finish(target);
    run_finish(watch);
    json_t *sarif = json_loads(watch->out, 0, NULL);
    ck_assert_json_text(sarif, "runs/0/invocations/0/machine", g_get_host_name());
}
END_TEST

START_TEST(one_check_lists_threads_that_await_a_join)
{
    struct run *run = CHECK(target_start(FLEET("never-joins", "5"))->pid);
    expect_text(run, "5 threads [finished]:\nfinish()");
    expect_text(run, "holds: 5.0 MiB of stack, as they have not been joined yet");
    expect_counts(run, 0);
    expect_status(run, 0);
}
END_TEST

START_TEST(a_timeout_says_where_they_were_created)
{
    struct run *run = NULL;
    /* The time is doubled until the program has got far enough. */
    for (int tenths = 2; !run || !strstr(run->out, "ready"); tenths *= 2)
        run = RUN(FLEET("never-joins", "5"), ARGS(format("--timeout=%g", tenths / 10.0)));
    expect_text(run, "created by accept_client");
    expect_text(run, "holds: 5.0 MiB of stack");
    expect_status(run, 124);
}
END_TEST

START_TEST(their_growth_is_told_and_fails_the_run_only_if_asked)
{
    struct run *run = START(FLEET("never-joins"),
                            ARGS("--every=0.05", _i ? "--fail-on=growth" : "--fail-on=leaked"));
    run_await(run, "have ended but not been joined, and hold ");
    write_file("done", "");
    run_finish(run);
    expect_text(run, "threads from accept_client (");
    expect_status(run, _i ? 23 : 0);
}
END_TEST

START_TEST(their_growth_is_seen_in_a_descendant_with_one_live_thread)
{
    struct run *run =
        START(ARGS("sh", "-c", "\"$0\" never-joins; true", FIXTURE("fleet")), ARGS("--every=0.05"));
    run_await(run, "have ended but not been joined, and hold ");
    write_file("done", "");
    run_finish(run);
    expect_text(run, "threads from accept_client (");
}
END_TEST

START_TEST(too_few_checks_for_growth_are_no_pass)
{
    const char *pid = format("--pid=%d", target_start(FLEET("never-joins"))->pid);
    struct run *run = RUN(NULL, ARGS(pid, "--every=1h", "--timeout=0.01", "--fail-on=growth"));
    expect_text(run, "growth was not checked");
    expect_status(run, 125);
}
END_TEST

START_TEST(threads_that_are_joined_soon_are_no_growth)
{
    struct run *run =
        START(FLEET("joins-soon"), ARGS(EVERY, "--fail-on=growth,unjoined", "--listen=0"));
    await_more_checks(run, port_of(run), 20);
    write_file("done", "");
    run_finish(run);
    expect_no_text(run, "keep growing");
    expect_status(run, 0);
    expect_refusal(RUN(ARGS("true"), ARGS("--fail-on=growth")), "needs --every");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    tcase_add_test(tests, pid_may_be_repeated_and_takes_in_descendants);
    tcase_add_test(tests,
                   descendants_are_found_of_a_process_with_more_threads_than_there_are_processes);
    tcase_add_test(tests, a_descendant_that_cannot_be_checked_is_named_and_fails_only_if_asked);
    tcase_add_test(tests, scopecheck_does_not_check_itself);
    tcase_add_test(tests, workers_are_followed_as_they_come_and_go);
    tcase_add_test(tests, a_watch_lasts_until_every_named_process_has_exited);
    tcase_add_test(tests, files_are_replaced_after_each_check_and_pipes_written_once);
    tcase_add_test(tests, one_check_lists_threads_that_await_a_join);
    tcase_add_test(tests, a_timeout_says_where_they_were_created);
    tcase_add_loop_test(tests, their_growth_is_told_and_fails_the_run_only_if_asked, 0, 2);
    tcase_add_test(tests, their_growth_is_seen_in_a_descendant_with_one_live_thread);
    tcase_add_test(tests, too_few_checks_for_growth_are_no_pass);
    tcase_add_test(tests, threads_that_are_joined_soon_are_no_growth);
}
