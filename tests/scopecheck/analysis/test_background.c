/* Each runtime's idle threads are excused, and the user's work that is stuck on one never is. */
#include "support/cargo.h"
#include "support/findings.h"

#define SOURCES TOP_SRCDIR "/tests/scopecheck/analysis/fixtures/background/"
#define GLIB "$(pkg-config --cflags --libs glib-2.0)"

static const struct runtime {
    const char *name;
    const char *compiler, *source, *flags; /* no compiler: the source is a script for `command` */
    const char *command;
    bool no_twin;
} runtimes[] = {
    {"timers", "gcc", "libc.c", "", .command = "./program timer"},
    {"message queues", "gcc", "libc.c", "", .command = "./program queue"},
    {"POSIX AIO", "gcc", "libc.c", "", .command = "./program aio"},
    {"getaddrinfo_a", "gcc", "libc.c", "", .command = "./program resolver"},
    {"libgomp", "gcc", "openmp.c", .flags = "-fopenmp"},
    {"libomp", "clang", "openmp.c", .flags = "-fopenmp"},
    {"TBB", "g++", "tbb.cc", .flags = "-ltbb"},
    {"GLib", "gcc", "glib.c", .flags = GLIB},
    {"libuv", "gcc", "libuv.c", .flags = "-luv"},
    {"static libuv", "gcc", "libuv.c", .flags = "-l:libuv_a.a"},
    {"jemalloc", "gcc", "thread.c", .flags = "-Wl,--no-as-needed -l:libjemalloc.so.2"},
    {"gcc's TSan", "gcc", "thread.c", .flags = "-fsanitize=thread"},
    {"clang's TSan", "clang", "thread.c", .flags = "-fsanitize=thread"},
    {"gcc's ASan", "gcc", "thread.c", .flags = "-fsanitize=address"},
    {"Qt", "g++", "qt.cc", .flags = "-fPIC $(pkg-config --cflags Qt5Core) -lQt5Core"},
    {"Boehm's collector", "gcc", "libraries.c", .flags = "-DBOEHM -lgc"},
    {"OpenBLAS", "gcc", "libraries.c", .flags = "-DOPENBLAS -lopenblas"},
    {"FFTW", "gcc", "libraries.c", .flags = "-DFFTW -lfftw3_threads -lfftw3"},
    {"liburcu", "gcc", "libraries.c", .flags = "-DURCU -lurcu-memb"},
    {"LevelDB", "gcc", "libraries.c", .flags = "-DLEVELDB -lleveldb"},
    {"Ruby", .source = "job.rb", .command = "ruby"},
    {"Guile", .source = "job.scm", .command = "guile"},
    {"the JVM", .source = "Job.java", .command = "java"},
    {"node", .source = "job.js", .command = "node", .no_twin = true},
};

static char *compile_command(const struct runtime *runtime, const char *input, const char *output)
{
    return g_strdup_printf("%s -g -O2 -D_GNU_SOURCE -pthread -I'%s/tests' %s -o %s %s",
                           runtime->compiler, TOP_SRCDIR, input, output, runtime->flags);
}

/* Whether an empty program links with the runtime, and then runs: sanitizers need not. */
static bool is_available(const struct runtime *runtime)
{
    if (!runtime->compiler)
        return is_installed(runtime->command);
    g_autofree char *compile = compile_command(runtime, "-xc - -xnone", "\"$probe\"");
    g_autofree char *script =
        g_strdup_printf("probe=$(mktemp); trap 'rm -f \"$probe\"' EXIT; "
                        "echo 'int main(void) { return 0; }' | %s && \"$probe\"",
                        compile);
    int status;
    return g_spawn_sync(NULL, (char **)ARGS("/bin/sh", "-c", script), NULL,
                        G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, NULL, NULL, &status, NULL) &&
           status == 0;
}

static void build(const struct runtime *runtime)
{
    g_autofree char *source = g_strconcat(SOURCES, runtime->source, NULL);
    g_autofree char *quoted = g_shell_quote(source);
    g_autofree char *compile = compile_command(runtime, quoted, "program");
    struct run *run = RUN(ARGS("sh", "-c", compile), .way = NATIVE);
    expect_status(run, 0);
}

static struct run *run_job(const struct runtime *runtime, bool stuck)
{
    g_auto(GStrv) command = g_strsplit(runtime->command ?: "./program", " ", -1);
    g_autofree char *script = g_strconcat(SOURCES, runtime->source, NULL);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_addv(words, (const char **)command);
    if (!runtime->compiler)
        g_strv_builder_add(words, script);
    if (stuck)
        g_strv_builder_add(words, "stuck");
    g_auto(GStrv) argv = g_strv_builder_end(words);
    return RUN((const char *const *)argv,
               .env = ARGS("MALLOC_CONF=background_thread:true", "GC_MARKERS=2",
                           "GUILE_AUTO_COMPILE=0", "OPENBLAS_NUM_THREADS=2",
                           "ASAN_OPTIONS=hard_rss_limit_mb=9999:detect_leaks=0"));
}

static void expect_only_idleness_excused(const struct runtime *runtime)
{
    struct run *run = run_job(runtime, false);
    expect_clean(run);
    expect(run, summary_count(run, "background") > 0, "the runtime had no idle thread to excuse");
    if (runtime->no_twin)
        return;
    run = run_job(runtime, true);
    expect_counts(run, .outlived = 1);
    expect_status(run, 23);
}

START_TEST(idle_threads_are_excused_and_stuck_work_is_not)
{
    if (runtimes[_i].compiler)
        build(&runtimes[_i]);
    expect_only_idleness_excused(&runtimes[_i]);
}
END_TEST

START_TEST(rayons_global_pool_is_excused_and_no_other)
{
    cargo_build("job", SOURCES "job.rs", "rayon-core = '1'");
    expect_only_idleness_excused(&(struct runtime){"", "rustc", "", .command = "debug/job"});
    struct run *run = RUN(ARGS("debug/job", "own", "pool"));
    expect_status(run, 23);
}
END_TEST

START_TEST(a_forgotten_exclusive_pool_is_the_users)
{
    struct runtime runtime = {"", "gcc", "glib.c", .flags = "-DFORGET_EXCLUSIVE_POOL " GLIB};
    build(&runtime);
    struct run *run = run_job(&runtime, false);
    expect_status(run, 23);
    expect_text(run, "g_thread_pool_new");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    for (int row = 0; row < (int)G_N_ELEMENTS(runtimes); row++) {
        if (is_available(&runtimes[row]))
            add_row(tests, idle_threads_are_excused_and_stuck_work_is_not, row, "%s",
                    runtimes[row].name);
        else
            add_skipped(tests, runtimes[row].name, "that runtime and its compiler");
    }
    if (cargo_is_usable())
        tcase_add_test(tests, rayons_global_pool_is_excused_and_no_other);
    else
        add_skipped(tests, "rayon", "cargo and librust-rayon-core-dev");
    tcase_add_test(tests, a_forgotten_exclusive_pool_is_the_users);
}
