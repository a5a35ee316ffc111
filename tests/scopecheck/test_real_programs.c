/* Programs that people use keep their output, and get the verdicts that they deserve. */
#include "support/running.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

#define SCRIPT(name) (TOP_SRCDIR "/tests/scopecheck/fixtures/" name)

static void shell(const char *script)
{
    struct run *run = RUN(ARGS("sh", "-ec", script), .way = NATIVE);
    expect_status(run, 0);
}

/* Enough that each program divides it among threads. */
#define LINES "seq 400000 | tr 0-9 5-90-4 >lines"
#define FILES "mkdir files; seq 20000 | split -l 500 - files/"
#define REPOSITORY \
    FILES "; git init -q; git add files; git -c user.name=test -c user.email=test commit -qm all"

static const struct program {
    const char *name, *preparation;
    const char *const *argv;
    int outlived;
} programs[] = {
    {"zstd", LINES, ARGS("zstd", "-T2", "-B524288", "-c", "lines"), 0},
    {"pigz", LINES, ARGS("pigz", "-p2", "-c", "lines"), 0},
    {"sort", LINES, ARGS("sort", "--parallel=2", "-S100M", "lines"), 0},
    {"git grep", REPOSITORY, ARGS("git", "grep", "--threads=4", "777"), 0},
    {"git gc", REPOSITORY, ARGS("git", "-c", "pack.threads=2", "gc", "--quiet", "--aggressive"), 0},
    {"ripgrep", FILES, ARGS("rg", "--threads=4", "^12345$", "files"), 0},
    {"Python", NULL, ARGS("python3", SCRIPT("pool.py")), 0},
    {"node", NULL, ARGS("node", SCRIPT("pool.js")), 0},
    {"Java", NULL, ARGS("java", SCRIPT("Pool.java")), 0},
    {"rustc", "echo 'fn main() {}' >main.rs", ARGS("rustc", "main.rs"), 0},
    {"OpenMP", NULL, ARGS(FIXTURE("openmp")), 0},
    {"libuv", NULL, ARGS(FIXTURE("libuv")), 0},
    {"xz", LINES, ARGS("xz", "-T2", "-1", "--block-size=1MiB", "-c", "lines"), 2},
};

START_TEST(same_output_and_right_status)
{
    const struct program *program = &programs[ROW(_i)];
    g_setenv("GIT_CONFIG_GLOBAL", "/dev/null", true);
    if (program->preparation)
        shell(program->preparation);
    struct run *run = RUN(program->argv, .way = WAY(_i));
    struct run *native = RUN(program->argv, .way = NATIVE);
    expect_status(native, 0);
    expect(run, run->out_size == native->out_size && !memcmp(run->out, native->out, run->out_size),
           "the output differs");

    expect_counts(run, .outlived = program->outlived);
    expect_status(run, program->outlived ? 23 : 0);
    if (program->outlived)
        expect_text(run, "SUMMARY: scopecheck: ");
    else
        expect(run, g_str_equal(run->err, native->err), "stderr differs");
}
END_TEST

/* Returns the server's process id, once it answers. */
static pid_t await_memcached(const struct run *run)
{
    const struct sockaddr_un address = {AF_UNIX, "socket"};
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    while (connect(fd, (const struct sockaddr *)&address, sizeof address)) {
        expect(run, !run_has_ended(run), "memcached did not start");
        g_usleep(1000);
    }
    char reply[64] = "";
    ck_assert(dprintf(fd, "stats\r\n") > 0 && read(fd, reply, sizeof reply - 1) > 0);
    close(fd);
    ck_assert(g_str_has_prefix(reply, "STAT pid "));
    return (pid_t)strtol(reply + strlen("STAT pid "), NULL, 10);
}

static struct run *stop_memcached(enum way way, int signal)
{
    struct run *run =
        START(ARGS("memcached", "-s", "socket", "-t", "4", "-u", g_get_user_name()), .way = way);
    pid_t server = await_memcached(run);
    ck_assert(server > 1 && kill(server, signal) == 0);
    return run_finish(run);
}

START_TEST(memcached_leaves_threads_only_when_hurried)
{
    struct run *run = stop_memcached(WAY(_i), SIGTERM);
    expect_status(run, 23);
    expect(run, summary_count(run, "outlived") >= 4, "its workers were not reported");
    expect(run, summary_count(run, "leaked") == 0, "FALSE PROOF");

    run = stop_memcached(WAY(_i), SIGUSR1);
    expect_counts(run, 0);
    expect_status(run, 0);
}
END_TEST

static const char *own_emulator(void)
{
    struct utsname system;
    uname(&system);
    return format("qemu-%s", system.machine);
}

START_TEST(an_emulator_runs_without_the_shim_and_is_named)
{
    struct run *run = RUN(ARGS("env", own_emulator(), "/bin/sh", "-c", "echo \"[$LD_PRELOAD]\""));
    expect_output(run, "[]\n");
    expect_text(run, "was not checked: it is an emulator");
    expect_status(run, 125);
}
END_TEST

/* Under another name it gets the shim, and so does its guest. Both ask for a check at exit. */
START_TEST(an_emulated_program_ends)
{
    g_autofree char *emulator = g_find_program_in_path(own_emulator());
    ck_assert_int_eq(symlink(emulator, "renamed"), 0);
    struct run *run = RUN(ARGS("./renamed", "/bin/sh", "-c", "echo guest; exit 7"));
    expect_status(run, 7);
    ck_assert_str_eq(run->out, "guest\n");
}
END_TEST

START_TEST(an_emulated_program_dies_of_the_signal_that_it_is_sent)
{
    struct run *run =
        START(ARGS(own_emulator(), FIXTURE("signalled"), "leak"), .way = PRELOAD, .no_json = true);
    kill(run_await_pid(run), SIGTERM);
    run_finish(run);
    expect_status(run, -SIGTERM);
}
END_TEST

static void add_if_installed(TCase *tests, const TTest *test, int row, const char *name,
                             const char *program)
{
    if (is_installed(program))
        add_both_ways(tests, test, row, name);
    else
        add_skipped(tests, name, program);
}

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    for (int row = 0; row < (int)G_N_ELEMENTS(programs); row++)
        add_if_installed(tests, same_output_and_right_status, row, programs[row].name,
                         programs[row].argv[0]);
    add_if_installed(tests, memcached_leaves_threads_only_when_hurried, 0, "memcached",
                     "memcached");
    const char *lacks_emulator = is_installed(own_emulator()) ? NULL : "qemu-user";
    add_unless(tests, an_emulator_runs_without_the_shim_and_is_named, 0, lacks_emulator);
    add_unless(tests, an_emulated_program_ends, 0, lacks_emulator);
    add_unless(tests, an_emulated_program_dies_of_the_signal_that_it_is_sent, 0, lacks_emulator);
}
