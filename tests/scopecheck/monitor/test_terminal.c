/* Job control and progress, on a terminal with an interactive shell. */
#include "monitor/progress.h"
#include "support/running.h"

#include <poll.h>
#include <pty.h>
#include <unistd.h>

#define CTRL_C "\003"
#define CTRL_D "\004"
#define CTRL_Z "\032"
#define IN_CONTAINER "unshare -Urpf --mount-proc --kill-child"
#define PROMPT "prompt> "

enum { PATIENCE_MILLISECONDS = 90 * 1000 };

static int terminal;
static char screen[1 << 16];
static size_t length, seen;

static void type(const char *keys)
{
    ck_assert_int_eq(write(terminal, keys, strlen(keys)), strlen(keys));
}

/* Waits for `text` after all that has been seen so far. */
static void see(const char *text)
{
    while (!strstr(screen + seen, text)) {
        ssize_t count = poll(&(struct pollfd){terminal, POLLIN, 0}, 1, PATIENCE_MILLISECONDS) == 1
                            ? read(terminal, screen + length, sizeof screen - 1 - length)
                            : 0;
        ck_assert_msg(count > 0, "no '%s' in '%.900s'", text, g_strescape(screen, NULL));
        length += count;
    }
    seen = strstr(screen + seen, text) + strlen(text) - screen;
}

/* The shell and its jobs are hung up on when the test ends. The last of `wrappers` must give it the
 * terminal. */
static void start_shell_under(const char *wrappers)
{
    int line;
    ck_assert_int_eq(openpty(&terminal, &line, NULL, NULL, NULL), 0);
    if (fork() == 0) {
        for (int number = 1; number < NSIG; number++)
            (void)signal(number, SIG_DFL);
        for (int fd = 0; fd <= STDERR_FILENO; fd++)
            dup2(line, fd);
        closefrom(STDERR_FILENO + 1);
        execlp("env", "env", "HISTFILE=", "TERM=dumb", format("check=%s", SCOPECHECK),
               format("jobs=%s", FIXTURE("jobs")), "sh", "-c",
               format("exec %s env PS1='" PROMPT "' bash --norc --noediting -i", wrappers), NULL);
        abort();
    }
    close(line);
    see(PROMPT);
}

static void start_shell(void)
{
    start_shell_under("setsid -c");
}

static void run_in_shell(const char *program)
{
    start_shell();
    type(format("\"$check\" %s\n", program));
}

static void see_status(int status)
{
    see(PROMPT);
    type("echo status=$?\n");
    see(format("status=%d\r", status));
}

static void echo_and_end(void)
{
    type("hello\n");
    see("<hello");
    type(CTRL_D);
    see_status(0);
}

static void stopped_then_resumed(void)
{
    see("Stopped");
    see(PROMPT);
    type("fg\n");
    see("\"$check\"");
}

START_TEST(ctrl_z_and_fg)
{
    run_in_shell("\"$jobs\" echo");
    see("ready");
    type(CTRL_Z);
    stopped_then_resumed();
    echo_and_end();
}
END_TEST

START_TEST(the_shell_waits_until_an_editor_has_tidied_up)
{
    run_in_shell("\"$jobs\" editor");
    see("ready");
    type(CTRL_Z);
    see("tidied");
    stopped_then_resumed();
    echo_and_end();
}
END_TEST

START_TEST(a_program_may_ignore_ctrl_z)
{
    run_in_shell("\"$jobs\" unstoppable");
    see("ready");
    type(CTRL_Z);
    echo_and_end();
}
END_TEST

START_TEST(a_background_job_stops_to_read)
{
    run_in_shell("\"$jobs\" echo & wait; jobs");
    stopped_then_resumed();
    echo_and_end();
}
END_TEST

START_TEST(ctrl_c_reports_and_interrupts)
{
    run_in_shell("\"$jobs\" leak-when-done");
    see("ready");
    type(CTRL_C);
    see("interrupted");
    see_status(130);
}
END_TEST

START_TEST(a_stopped_job_that_reads_the_terminal_can_be_killed)
{
    run_in_shell("\"$jobs\" threaded-echo");
    see("ready");
    type(CTRL_Z);
    see("Stopped");
    see(PROMPT);
    type("kill %1\n");
    see("SUMMARY");
}
END_TEST

START_TEST(an_interactive_shell_has_job_control_of_its_own)
{
    run_in_shell("bash --norc --noediting -i");
    see(PROMPT);
    type("\"$jobs\" echo\n");
    see("ready");
    type(CTRL_Z);
    see("Stopped");
    type("suspend\n");
    stopped_then_resumed();
    see(PROMPT);
    type("fg\n");
    see("\"$jobs\" echo");
    echo_and_end();
    type("exit 7\n");
    see("exit");
    see("exit");
    see_status(7);
}
END_TEST

/* timeout makes a process group, which does nothing when it leads the job already. In these
 * three, _i says whether it is in a pipeline. */
START_TEST(a_program_that_makes_a_group_keeps_the_terminal)
{
    run_in_shell(format("timeout 1000 \"$jobs\" echo%s", _i ? " | cat" : ""));
    see("ready");
    echo_and_end();
}
END_TEST

START_TEST(ctrl_z_stops_the_whole_job_of_such_a_program)
{
    /* The shell would not wait for a child of timeout to stop, and that could read its `fg`. */
    run_in_shell(format("\"$jobs\" echo-in-own-group%s", _i ? " | cat" : ""));
    see("ready");
    type("first\n");
    see("<first");
    type("second\n"); /* bash gives the job the terminal again as it starts cat */
    see("<second");
    type(CTRL_Z);
    stopped_then_resumed();
    echo_and_end();
}
END_TEST

START_TEST(ctrl_c_reaches_a_program_that_makes_a_group)
{
    run_in_shell(format("timeout 1000 \"$jobs\" leak-when-done%s", _i ? " | cat" : ""));
    see("ready");
    type(CTRL_C);
    see_status(130);
}
END_TEST

/* As under ssh -t, where no shell could continue it. */
START_TEST(ctrl_z_does_not_stop_such_a_program_at_the_head_of_a_session)
{
    start_shell();
    type("exec \"$check\" timeout 1000 \"$jobs\" echo\n");
    see("ready");
    type(CTRL_Z);
    see("^Z");
    type("hello\n");
    see("<hello");
}
END_TEST

/* As under docker run -it, where the launcher's group is 1. */
START_TEST(ctrl_c_in_a_container_spares_a_background_job)
{
    start_shell_under(IN_CONTAINER " setsid -c \"$check\"");
    type("sh -c 'echo $((6 * 7)); exec sleep 1000' &\n");
    see("42");
    type(CTRL_C);
    see("^C");
    see(PROMPT);
    type("sleep 0.1; kill %1; wait %1\n");
    see_status(128 + SIGTERM);
}
END_TEST

START_TEST(a_pager_keeps_the_terminal_beside_such_a_program)
{
    run_in_shell("timeout 1000 echo | { read; \"$jobs\" echo </dev/tty; }");
    see("ready");
    echo_and_end();
}
END_TEST

START_TEST(a_pager_gets_the_terminal_back_from_such_a_program)
{
    run_in_shell("timeout 1000 head -1 | { cat; \"$jobs\" echo </dev/tty; }");
    type("first\n");
    see("ready");
    echo_and_end();
}
END_TEST

START_TEST(a_slow_check_shows_progress_and_erases_it)
{
    if (forkpty(&terminal, NULL, NULL, NULL) == 0) {
        g_setenv("TERM", "xterm", TRUE);
        struct progress *progress = progress_start(STDERR_FILENO, 4120, "stopping it");
        progress_step(progress, "naming frames");
        getchar();
        progress_end(progress);
        _exit(0);
    }
    see("scopecheck: checking pid 4120 for ");
    see(" s: naming frames");
    type("\n");
    see("\r\033[K");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    tcase_add_test(tests, ctrl_z_and_fg);
    tcase_add_test(tests, the_shell_waits_until_an_editor_has_tidied_up);
    tcase_add_test(tests, a_program_may_ignore_ctrl_z);
    tcase_add_test(tests, a_background_job_stops_to_read);
    tcase_add_test(tests, ctrl_c_reports_and_interrupts);
    tcase_add_test(tests, a_stopped_job_that_reads_the_terminal_can_be_killed);
    tcase_add_test(tests, an_interactive_shell_has_job_control_of_its_own);
    tcase_add_loop_test(tests, a_program_that_makes_a_group_keeps_the_terminal, 0, 2);
    tcase_add_loop_test(tests, ctrl_z_stops_the_whole_job_of_such_a_program, 0, 2);
    tcase_add_loop_test(tests, ctrl_c_reaches_a_program_that_makes_a_group, 0, 2);
    tcase_add_test(tests, ctrl_z_does_not_stop_such_a_program_at_the_head_of_a_session);
    if (command_works(IN_CONTAINER " true"))
        tcase_add_test(tests, ctrl_c_in_a_container_spares_a_background_job);
    else
        add_skipped(tests, "ctrl_c_in_a_container_spares_a_background_job", "user namespaces");
    tcase_add_test(tests, a_pager_keeps_the_terminal_beside_such_a_program);
    tcase_add_test(tests, a_pager_gets_the_terminal_back_from_such_a_program);
    tcase_add_test(tests, a_slow_check_shows_progress_and_erases_it);
}
