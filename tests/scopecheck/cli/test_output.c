/* Where reports go, and what is never overwritten. */
#include "support/sample.h"

#include "cli/output.h"
#include "monitor/stream.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PID = 77, ROOM = 1 << 16 };

#define OPTIONS(...) options_parse((char **)ARGS("scopecheck", __VA_ARGS__, "./program"), NULL)

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static void write_reports(struct options *options)
{
    ck_assert(output_prepare(options, PID, NULL));
    ck_assert(output_files(options, sample_server(), PID, NULL));
}

static char *read_some(int fd)
{
    char *text = g_malloc0(ROOM);
    ck_assert_int_gt(read(fd, text, ROOM - 1), 0);
    return text;
}

START_TEST(earlier_reports_go_and_the_log_grows)
{
    write_file("r-77-%p.json", "stale");
    write_file("log", "stale");
    struct options *options = OPTIONS("--json=r-%p-%%p.json", "--log-file=log", "--html=h");
    ck_assert(output_prepare(options, PID, NULL));
    ck_assert(!exists("r-77-%p.json") && !exists("log") && !exists("h"));

    ck_assert(output_files(options, sample_server(), PID, NULL));
    ck_assert_has(read_file("r-77-%p.json", NULL), "lookup_task");
    for (int i = 0; i < 2; i++)
        ck_assert(output_text(options, sample_server(), PID, -1, NULL));
    ck_assert(g_pattern_match_simple("threadleak*SUMMARY*SUMMARY*", read_file("log", NULL)));
}
END_TEST

START_TEST(a_link_is_followed_and_kept)
{
    ck_assert(!mkdir("folder", 0755) && !symlink("../target", "folder/link"));
    write_file("target", "stale");
    write_reports(OPTIONS("--json=folder/link"));
    ck_assert(g_file_test("folder/link", G_FILE_TEST_IS_SYMLINK));
    ck_assert(g_str_has_prefix(read_file("target", NULL), "{"));
}
END_TEST

START_TEST(a_fifo_is_written_to)
{
    ck_assert_int_eq(mkfifo("fifo", 0600), 0);
    struct options *options = OPTIONS("--json=fifo");
    ck_assert(output_prepare(options, PID, NULL)); /* without waiting for a reader */
    int reader = open("fifo", O_RDONLY | O_NONBLOCK);
    write_reports(options);
    ck_assert_has(read_some(reader), "lookup_task");
}
END_TEST

START_TEST(redirected_stdout_keeps_the_programs_output)
{
    int saved = dup(STDOUT_FILENO);
    dup2(open("out", O_WRONLY | O_CREAT, 0600), STDOUT_FILENO);
    dprintf(STDOUT_FILENO, "before");
    write_reports(OPTIONS("--json=/dev/stdout"));
    dprintf(STDOUT_FILENO, "after");
    dup2(saved, STDOUT_FILENO);
    ck_assert(g_pattern_match_simple("before{*lookup_task*}\nafter", read_file("out", NULL)));
}
END_TEST

START_TEST(a_socket_is_written_to_and_its_loss_is_an_error)
{
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    g_autofree char *flag = g_strdup_printf("--json=/dev/fd/%d", ends[0]);
    write_reports(OPTIONS(flag));
    ck_assert_has(read_some(ends[1]), "lookup_task");

    GError *error = NULL;
    close(ends[1]);
    ck_assert(!output_files(OPTIONS(flag), sample_server(), PID, &error));
    ck_assert_has(error->message, "Broken pipe");
}
END_TEST

START_TEST(a_file_that_does_not_fit_is_absent_and_the_others_are_written)
{
    struct report *report = sample_server();
    struct options *options = OPTIONS("--json=report", "--pprof=small");
    struct rlimit usual, tight;
    getrlimit(RLIMIT_FSIZE, &usual);
    tight = (struct rlimit){1000, usual.rlim_max};

    GError *error = NULL;
    setrlimit(RLIMIT_FSIZE, &tight);
    bool written = output_files(options, report, PID, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    ck_assert(!written);
    ck_assert_str_eq(error->message, "cannot write report: File too large");
    g_autoptr(GDir) folder = g_dir_open(".", 0, NULL);
    ck_assert_pstr_eq(g_dir_read_name(folder), "small");
    ck_assert_ptr_null(g_dir_read_name(folder));
}
END_TEST

static const struct {
    const char *name, *cause;
} refused[] = {
    {"--html=missing/page", "No such file"},
    {"--html=.", "Is a directory"},
    {"--html=rules/page", "Not a directory"},
    {"--html=loop", "Too many levels"},
    {"--html=/proc/page", "Permission denied"},
    {"--html=./old", "two reports"},
    {"--html=rules", "inputs"},
    {"--log-file=program", "inputs"},
};

START_TEST(a_bad_path_is_refused_and_nothing_is_lost)
{
    write_file("old", "");
    write_file("rules", "");
    write_file("program", "");
    ck_assert(!chmod("program", 0755) && !symlink("loop", "loop"));
    GError *error = NULL;
    ck_assert(!output_prepare(OPTIONS("--json=old", "--suppressions=rules", refused[_i].name), PID,
                              &error));
    ck_assert_has(error->message, refused[_i].cause);
    ck_assert(exists("old") && exists("rules") && exists("program"));
}
END_TEST

START_TEST(a_terminal_gets_color_unless_told_otherwise)
{
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    ck_assert(terminal >= 0 && !unlockpt(terminal));
    g_setenv("TERM", "xterm", TRUE);
    g_setenv("NO_COLOR", _i ? "1" : "", TRUE);
    int screen = open(ptsname(terminal), O_WRONLY | O_NOCTTY);
    ck_assert(output_text(OPTIONS("-q"), sample_server(), PID, screen, NULL));
    ck_assert_int_eq(*read_some(terminal), _i ? 't' : '\033');
}
END_TEST

START_TEST(a_message_is_one_safe_line)
{
    stream_message(open("out", O_WRONLY | O_CREAT, 0600), "cannot run %s", HOSTILE);
    ck_assert_str_eq(read_file("out", NULL), "scopecheck: cannot run " HOSTILE_SHOWN "\n");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    tcase_add_test(tests, earlier_reports_go_and_the_log_grows);
    tcase_add_test(tests, a_link_is_followed_and_kept);
    tcase_add_test(tests, a_fifo_is_written_to);
    tcase_add_test(tests, redirected_stdout_keeps_the_programs_output);
    tcase_add_test(tests, a_socket_is_written_to_and_its_loss_is_an_error);
    tcase_add_test(tests, a_file_that_does_not_fit_is_absent_and_the_others_are_written);
    ADD_ROWS(tests, a_bad_path_is_refused_and_nothing_is_lost, refused);
    tcase_add_loop_test(tests, a_terminal_gets_color_unless_told_otherwise, 0, 2);
    tcase_add_test(tests, a_message_is_one_safe_line);
}
