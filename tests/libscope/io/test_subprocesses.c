/* scope_exec() and scope_capture(). */
#include "libscope/common.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SHELL(script) ARGV("sh", "-c", script)

static int descriptors;

static void count_descriptors(void)
{
    descriptors = descriptor_count();
}

static void expect_nothing_left(void)
{
    ck_assert(!has_children());
    ck_assert_int_eq(descriptor_count(), descriptors);
}

/* Takes one read's worth, which is "" at the end. */
static void expect_text(int fd, const char *expected)
{
    char text[64] = "";
    size_t count;
    ck_assert_int_eq(scope_shielded(scope_read(fd, text, sizeof text - 1, &count)), 0);
    ck_assert_str_eq(text, expected);
}

static const struct {
    const char *script, *message;
    int code;
} endings[] = {{"exit 0", NULL, 0},
               {"exit 3", "sh exited with status 3", SCOPE_EXITED(3)},
               {"kill -KILL $$", "sh was killed by signal 9", SCOPE_KILLED(SIGKILL)}};

START_TEST(the_status_is_the_task_s_result)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        struct scope_process *process;
        ck_assert_int_eq(scope_exec(s, &process, SHELL(endings[_i].script), NULL), 0);
        ck_assert_int_eq(scope_task_join(process->task), endings[_i].code);
    }
    ck_assert_int_eq(code, endings[_i].code);
    if (code)
        assert_contains(scope_last_error()->message, endings[_i].message);
}

START_TEST(a_program_that_cannot_start_fails_the_call_and_the_scope)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        struct scope_process *process;
        ck_assert_int_eq(
            scope_exec(s, &process, ARGV("true"), SCOPE_EXEC(.in = -1, .out = SCOPE_PIPE)), EBADF);
        ck_assert_int_eq(process->out, -1);
    }
    ck_assert_int_eq(code, EBADF);
    SCOPE_BLOCK (s, &code, NULL) {
        scope_exec(s, NULL, _i ? ARGV("true") : ARGV(NULL), SCOPE_EXEC(.out = SCOPE_PIPE));
    }
    ck_assert_int_eq(code, EINVAL);
    struct scope_buffer output;
    ck_assert_int_ne(scope_capture(ARGV("/no/such/program"), NULL, &output, NULL), 0);
    assert_contains(scope_last_error()->message, "/no/such/program");
    free(output.data);
}

START_TEST(the_reason_why_a_program_cannot_start_is_the_result)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        scope_exec(s, NULL, ARGV("true"), SCOPE_EXEC(.directory = "/dev/null"));
    }
    ck_assert_int_eq(code, ENOTDIR);
    SCOPE_BLOCK (s, &code, NULL) {
        scope_exec(s, NULL, ARGV("/dev/null"), NULL);
    }
    ck_assert_int_eq(code, EACCES);
}

static int run_from_path(const char *name, const char *path)
{
    ck_assert_int_eq(path ? setenv("PATH", path, 1) : unsetenv("PATH"), 0);
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        scope_exec(s, NULL, ARGV(name), NULL);
    }
    return code;
}

START_TEST(a_program_is_looked_up_in_path_and_never_given_to_a_shell)
{
    ck_assert_int_eq(run_from_path("true", NULL), 0);
    ck_assert_int_eq(run_from_path("true", "/no/such:/dev/null:/usr/bin:/bin"), 0);
    ck_assert_int_eq(run_from_path("true", "/no/such"), ENOENT);
    ck_assert_int_eq(run_from_path("null", "/dev:/no/such"), EACCES);

    char script[] = "/tmp/scope-script-XXXXXX";
    int fd = mkstemp(script);
    ck_assert(fchmod(fd, S_IRWXU) == 0 && dprintf(fd, "exit 0\n") > 0 && close(fd) == 0);
    ck_assert_int_eq(chdir("/tmp"), 0);
    int code = run_from_path(basename(script), "/no/such::/bin");
    unlink(script);
    ck_assert_int_eq(code, ENOEXEC);
}

/* In the second row the caller has no standard input, so the lowest free descriptor is 0. */
START_TEST(processes_are_joined_by_pipes)
{
    if (_i && !close(STDIN_FILENO))
        descriptors--;
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        struct scope_process *first, *second;
        scope_exec(s, &first, ARGV("sort"), SCOPE_EXEC(.in = SCOPE_PIPE, .out = SCOPE_PIPE));
        scope_exec(s, &second, SHELL("read a; read b; echo $a$b $WORD $(pwd) >&2"),
                   SCOPE_EXEC(.in = first->out, .err = SCOPE_PIPE, .directory = "/",
                              .environment = ARGV("WORD=hello")));
        scope_write(first->in, "2\n1\n", 4);
        scope_close(&first->in);
        expect_text(second->err, "12 hello /\n");
    }
    ck_assert_int_eq(code, 0);
}

START_TEST(cancellation_asks_first_and_kills_after_the_grace)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        struct scope_process *process;
        scope_exec(s, &process,
                   _i ? SHELL("trap '' TERM; echo up; read line")
                      : SHELL("trap 'echo bye; exit' TERM; echo up; while :; do sleep 0.01; done"),
                   SCOPE_EXEC(.in = SCOPE_PIPE, .out = SCOPE_PIPE, .err = SCOPE_PIPE,
                              .grace = _i ? SCOPE_MS(5) : SCOPE_FOREVER));
        expect_text(process->out, "up\n");
        scope_set_deadline(s, scope_now());
        expect_text(process->out, _i ? "" : "bye\n");
    }
    ck_assert_int_eq(code, SCOPE_ETIMEDOUT);
}

/* Goes on in a new session, which may have a terminal. Only a child can start one. */
static void enter_session(bool with_terminal)
{
    int status;
    pid_t child = fork();
    if (child) {
        waitpid(child, &status, 0);
        _exit(status != 0);
    }
    ck_assert_int_gt(setsid(), 0);
    if (with_terminal) {
        int master = posix_openpt(O_RDWR | O_NOCTTY);
        ck_assert(!unlockpt(master) && open(ptsname(master), O_RDWR) >= 0);
        ck_assert_int_ge(open("/dev/tty", O_RDONLY), 0);
        signal(SIGHUP, SIG_IGN); /* for when it exits */
    }
    count_descriptors();
}

#define STAYS "sh -c 'echo up; read line'"
#define DEAF "sh -c 'trap \"\" TERM; echo up; read line'"
#define TIDY \
    "sh -c 'trap \"sleep 0.05 && echo bye; exit\" TERM; echo up; while :; do sleep 0.01; done'"

static const struct {
    const char *script, *last_words;
    int code; /* if it is not cancelled */
} families[] = {
    {STAYS "; true", "", 0},
    {TIDY "; true", "bye\n", 0},
    {"env -i " DEAF "; true", "", 0},
    {"timeout 1000 " STAYS "; true", "", 0}, /* which makes a group of its own */
    {"exec 3<&0; (" DEAF " <&3 &); read line", "", 0},
    {"setsid -w " STAYS "; true", "", 0},
    {"setsid -w " DEAF "; true", "", 0},
    {"exec 3<&0; setsid -w sh -c '(cat <&3 &); echo up; read line'; true", "", 0},
    {"exec 3<&0; cat <&3 & echo up", "", SCOPE_EFAILED},
    {"exec 3<&0; (timeout 1000 " STAYS " <&3 &); read line", "", 0},
};

START_TEST(what_a_process_started_ends_before_its_task)
{
    enter_session(_i % 2);
    const char *script = families[_i / 2].script, *last_words = families[_i / 2].last_words;
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(SUPERVISE)) {
        struct scope_process *process, *bystander;
        scope_exec(s, &process, SHELL(script),
                   SCOPE_EXEC(.in = SCOPE_PIPE, .out = SCOPE_PIPE, .err = SCOPE_PIPE,
                              .grace = *last_words ? SCOPE_FOREVER : SCOPE_MS(5)));
        scope_exec(s, &bystander, SHELL("cat; true"),
                   SCOPE_EXEC(.in = SCOPE_PIPE, .out = SCOPE_PIPE));
        expect_text(process->out, "up\n");
        if (!families[_i / 2].code)
            scope_task_cancel(process->task, NULL);
        scope_task_join(process->task);
        struct pollfd output = {process->out, POLLIN, 0};
        ck_assert(poll(&output, 1, 0) == 1 && output.revents & POLLHUP);
        expect_text(process->out, last_words);

        scope_write(bystander->in, "alive", strlen("alive"));
        expect_text(bystander->out, "alive");
        scope_close(&bystander->in);
    }
    ck_assert_int_eq(code, families[_i / 2].code);
}

/* One is from an orphan, and the other says that its parent has gone. */
static void await_two_lines(const struct scope_process *process)
{
    char byte;
    size_t count;
    for (size_t i = 0; i < 2 * strlen("up\n"); i++)
        ck_assert(!scope_read(process->out, &byte, 1, &count) && count);
}

START_TEST(a_daemon_outlasts_the_cancellation_of_its_starter)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        struct scope_process *process;
        scope_exec(s, &process,
                   SHELL("setsid -f sh -c 'echo up; read line; echo alive'; echo up; sleep 1000"),
                   SCOPE_EXEC(.in = SCOPE_PIPE, .out = SCOPE_PIPE));
        await_two_lines(process);
        scope_task_cancel(process->task, NULL);
        scope_task_join(process->task);
        scope_write(process->in, "\n", 1);
        expect_text(process->out, "alive\n");
    }
    ck_assert_int_eq(code, 0);
}

/* The program then gets as far as its first fork before its parent runs again. */
static void let_children_run_first(void)
{
    cpu_set_t core;
    CPU_ZERO(&core);
    CPU_SET(sched_getcpu(), &core);
    ck_assert_int_eq(sched_setaffinity(0, sizeof core, &core), 0);
    ck_assert_int_eq(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}), 0);
}

START_TEST(an_orphan_without_the_group_or_the_environment_is_ended)
{
    enter_session(_i);
    let_children_run_first();
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        struct scope_process *process;
        scope_exec(s, &process,
                   SHELL("exec 3<&0; (env -i timeout 1000 " STAYS " <&3 &); echo up; read line"),
                   SCOPE_EXEC(.in = SCOPE_PIPE, .out = SCOPE_PIPE));
        await_two_lines(process);
        scope_task_cancel(process->task, NULL);
        scope_task_join(process->task);
        struct pollfd output = {process->out, POLLIN, 0};
        ck_assert(poll(&output, 1, 0) == 1 && output.revents & POLLHUP);
    }
    ck_assert_int_eq(code, 0);
}

START_TEST(what_a_process_started_is_ended_although_no_descriptor_is_left)
{
    enter_session(_i);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        struct scope_process *process;
        scope_exec(s, &process, SHELL("timeout 1000 " STAYS "; true"),
                   SCOPE_EXEC(.in = SCOPE_PIPE, .out = SCOPE_PIPE));
        expect_text(process->out, "up\n");
        /* The standard streams take all three. */
        ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, limit.rlim_max}), 0);
        scope_task_cancel(process->task, NULL);
        scope_task_join(process->task);
        ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
        struct pollfd output = {process->out, POLLIN, 0};
        ck_assert(poll(&output, 1, 0) == 1 && output.revents & POLLHUP);
    }
    ck_assert_int_eq(code, 0);
}

/* An emulator may lack this call. Here it closes nothing. */
static bool can_close_ranges(void)
{
    return syscall(SYS_close_range, INT32_MAX, INT32_MAX, 0) == 0;
}

START_TEST(a_limit_that_the_caller_chose_is_not_used_as_a_mark)
{
    struct rlimit limit;
    getrlimit(RLIMIT_LOCKS, &limit);
    limit.rlim_cur = 100;
    ck_assert_int_eq(setrlimit(RLIMIT_LOCKS, &limit), 0);
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        struct scope_process *process;
        scope_exec(s, &process, ARGV("cat"), SCOPE_EXEC(.in = SCOPE_PIPE));
        ck_assert_int_eq(prlimit(process->pid, RLIMIT_LOCKS, NULL, &limit), 0);
        scope_close(&process->in);
    }
    ck_assert_int_eq(code, 0);
    ck_assert_int_eq(limit.rlim_cur, 100);
}

START_TEST(what_a_process_leaves_running_may_finish_its_work)
{
    enter_session(_i);
    struct scope_buffer output;
    ck_assert_int_eq(scope_capture(SHELL("(sleep 0.05; echo late) &"), NULL, &output,
                                   SCOPE_EXEC(.grace = SCOPE_FOREVER)),
                     0);
    ck_assert_str_eq(output.data, "late\n");
    free(output.data);
    ck_assert_int_eq(scope_capture(SHELL("sleep 1000 &"), NULL, &output, SCOPE_EXEC(.grace = -1)),
                     0);
    free(output.data);
}

/* Each shell starts the next and exits, so one that /proc has listed is soon out of date. */
START_TEST(a_process_that_hands_its_work_on_is_waited_for)
{
    enter_session(_i % 2);
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        struct scope_process *process;
        scope_exec(s, &process,
                   SHELL("f() { if [ $1 = 0 ]; then sleep 0.05; else f $(($1 - 1)) & fi; }; f 50"),
                   SCOPE_EXEC(.out = SCOPE_PIPE, .grace = SCOPE_FOREVER));
        scope_task_join(process->task);
        struct pollfd output = {process->out, POLLIN, 0};
        ck_assert(poll(&output, 1, 0) == 1 && output.revents & POLLHUP);
    }
    ck_assert_int_eq(code, 0);
}

START_TEST(the_wait_for_what_a_process_leaves_running_is_cancellable)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        struct scope_process *process;
        scope_exec(s, &process, SHELL("sleep 1000 &"), SCOPE_EXEC(.grace = SCOPE_FOREVER));
        while (kill(process->pid, 0) == 0)
            usleep(1000);
        scope_set_deadline(s, scope_now());
    }
    ck_assert_int_eq(code, SCOPE_ETIMEDOUT);
}

START_TEST(a_failure_stands_when_the_wait_for_what_it_left_running_is_cancelled)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        struct scope_process *process;
        scope_exec(s, &process, SHELL("sleep 1000 & exit 3"), SCOPE_EXEC(.grace = SCOPE_FOREVER));
        while (kill(process->pid, 0) == 0)
            usleep(1000);
        if (_i)
            scope_task_cancel(process->task, NULL);
        else
            scope_set_deadline(s, scope_now());
    }
    ck_assert_int_eq(code, SCOPE_EXITED(3));
}

START_TEST(a_process_does_not_start_without_a_slot)
{
    int code;
    SCOPE_BLOCK (s, &code, SCOPE_OPTIONS(.max_concurrency = 1)) {
        struct scope_process *first, *second;
        scope_exec(s, &first, ARGV("sleep", "0.01"), NULL);
        scope_exec(s, &second, ARGV("true"), NULL);
        ck_assert_int_eq(scope_task_state(first->task), SCOPE_TASK_SUCCEEDED);
    }
    ck_assert_int_eq(code, 0);
}

START_TEST(capture_feeds_and_collects_more_than_a_pipe_holds)
{
    static char text[1 << 20];
    memset(text, 'x', sizeof text);
    struct scope_buffer input = {text, sizeof text}, output;
    ck_assert_int_eq(scope_capture(ARGV("cat"), &input, &output, NULL), 0);
    ck_assert(output.size == sizeof text && strspn(output.data, "x") == sizeof text);
    free(output.data);
    ck_assert_int_eq(scope_capture(SHELL("echo no; exit 1"), &input, &output, NULL),
                     SCOPE_EXITED(1));
    ck_assert_str_eq(output.data, "no\n");
    free(output.data);
    output.data = NULL;
    ck_assert_int_eq(
        scope_within(SCOPE_MS(10), scope_capture(ARGV("sleep", "1000"), &input, &output, NULL)),
        SCOPE_ETIMEDOUT);
    free(output.data);
}

static int expire_when_readable(struct scope *s, void *fd)
{
    return scope_wait_fd(*(int *)fd, POLLIN) ?: scope_set_deadline(s, scope_now());
}

/* The deadline passes when the script writes to its standard error. */
static int capture_until_it_asks(const char *script, struct scope_buffer *output)
{
    int ends[2], code;
    ck_assert_int_eq(pipe2(ends, O_CLOEXEC), 0);
    SCOPE_BLOCK (s, &code, NULL) {
        scope_go_copy(s, expire_when_readable, &ends[0], sizeof ends[0]);
        code = scope_capture(SHELL(script), NULL, output,
                             SCOPE_EXEC(.err = ends[1], .grace = SCOPE_FOREVER));
    }
    scope_close(&ends[0]);
    scope_close(&ends[1]);
    return code;
}

START_TEST(a_cancelled_capture_collects_what_the_program_writes_as_it_stops)
{
    struct scope_buffer output = {0};
    ck_assert_int_eq(
        capture_until_it_asks("trap 'printf %0200000d 7; exit' TERM; echo up; echo >&2;"
                              "while :; do sleep 0.01; done",
                              &output),
        SCOPE_ETIMEDOUT);
    ck_assert_ptr_nonnull(output.data);
    ck_assert_uint_eq(output.size, strlen("up\n") + 200000);
    ck_assert_str_eq(output.data + output.size - 2, "07");
    free(output.data);
}

/* This one ends by SIGPIPE, once the capture has closed its output. */
START_TEST(a_cancelled_capture_does_not_wait_for_a_daemon_that_has_its_output)
{
    struct scope_buffer output = {0};
    ck_assert_int_eq(capture_until_it_asks(
                         "setsid -f sh -c 'echo up; echo >&2; while echo; do sleep 0.01; done';"
                         "exec sleep 1000",
                         &output),
                     SCOPE_ETIMEDOUT);
    ck_assert_ptr_nonnull(output.data);
    assert_contains(output.data, "up\n");
    free(output.data);
}

START_TEST(a_status_that_the_program_threw_away_is_no_success)
{
    signal(SIGCHLD, SIG_IGN);
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        scope_exec(s, NULL, ARGV("false"), NULL);
    }
    ck_assert_int_eq(code, ECHILD);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, count_descriptors, expect_nothing_left);
    tcase_add_loop_test(tests, the_status_is_the_task_s_result, 0,
                        sizeof endings / sizeof *endings);
    tcase_add_loop_test(tests, a_program_that_cannot_start_fails_the_call_and_the_scope, 0, 2);
    tcase_add_test(tests, a_daemon_outlasts_the_cancellation_of_its_starter);
    tcase_add_test(tests, the_reason_why_a_program_cannot_start_is_the_result);
    tcase_add_test(tests, a_program_is_looked_up_in_path_and_never_given_to_a_shell);
    tcase_add_loop_test(tests, processes_are_joined_by_pipes, 0, 2);
    tcase_add_loop_test(tests, cancellation_asks_first_and_kills_after_the_grace, 0, 2);
    tcase_add_loop_test(tests, what_a_process_started_ends_before_its_task, 0,
                        2 * sizeof families / sizeof *families);
    tcase_add_loop_test(tests, an_orphan_without_the_group_or_the_environment_is_ended, 0, 2);
    if (can_close_ranges())
        tcase_add_loop_test(tests, what_a_process_started_is_ended_although_no_descriptor_is_left,
                            0, 2);
    tcase_add_test(tests, a_limit_that_the_caller_chose_is_not_used_as_a_mark);
    tcase_add_loop_test(tests, what_a_process_leaves_running_may_finish_its_work, 0, 2);
    tcase_add_loop_test(tests, a_process_that_hands_its_work_on_is_waited_for, 0, 4);
    tcase_add_test(tests, the_wait_for_what_a_process_leaves_running_is_cancellable);
    tcase_add_loop_test(tests, a_failure_stands_when_the_wait_for_what_it_left_running_is_cancelled,
                        0, 2);
    tcase_add_test(tests, a_process_does_not_start_without_a_slot);
    tcase_add_test(tests, capture_feeds_and_collects_more_than_a_pipe_holds);
    tcase_add_test(tests, a_cancelled_capture_collects_what_the_program_writes_as_it_stops);
    tcase_add_test(tests, a_cancelled_capture_does_not_wait_for_a_daemon_that_has_its_output);
    tcase_add_test(tests, a_status_that_the_program_threw_away_is_no_success);
}
