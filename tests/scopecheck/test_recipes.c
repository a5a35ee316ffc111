/* Runs the example project, and the recipes in docs/testing.md, on an installed tree. */
#include "support/scopes.h"

#include <stdlib.h>

#define EXAMPLE TOP_SRCDIR "/examples/automake"

/* `make check` exports the installation's folders. */
static const char prelude[] =
    "unset MAKEFLAGS MAKELEVEL MFLAGS CC CXX; root=$PWD/root; export PATH=$root$bindir:$PATH "
    "LD_LIBRARY_PATH=$root$libdir ACLOCAL_PATH=$root$datadir/aclocal "
    "PKG_CONFIG_PATH=$root$pkgconfigdir PKG_CONFIG_SYSROOT_DIR=$root CK_DEFAULT_TIMEOUT=0; "
    "mkdir -p project; cd project; exec >&2; eval \"$0\"";

static struct run *shell(const char *script)
{
    return RUN(ARGS("sh", "-ec", prelude, script), .way = NATIVE);
}

static struct run *passes(const char *script)
{
    struct run *run = shell(script);
    expect_status(run, 0);
    return run;
}

static struct run *fails(const char *script)
{
    struct run *run = shell(script);
    expect(run, run->status > 0, "it passed");
    return run;
}

static void install(void)
{
    passes("make -C '" TOP_BUILDDIR "' install DESTDIR=\"$root\"");
}

/* The lines of docs/testing.md from `first` to the end of their block. */
static char *recipe(const char *first)
{
    g_autofree char *manual = read_file(TOP_SRCDIR "/docs/testing.md", NULL);
    const char *start = strstr(manual, first);
    ck_assert_msg(start, "the manual lacks %s", first);
    return g_strndup(start, strstr(start, "```") - start);
}

START_TEST(the_example_fails_in_the_leaking_test_until_it_is_fixed)
{
    install();
    passes("cp -R '" EXAMPLE "'/. . && chmod -R u+w . && autoreconf -i && ./configure");
    struct run *run = fails("make -j2 check VERBOSE=1");
    expect_text(run, "PASS: smoke");
    expect_text(run, ":P:ticker:it_ticks:");
    expect_text(run, ":it_restarts:0: 1 thread left behind, started by start_run at ticker.c:");

    run = fails("make -j2 check-scopecheck VERBOSE=1");
    expect_text(run, "FAIL smoke (exit status: 23)");

    g_autofree char *lines = recipe("LOG_COMPILER = ");
    write_file("project/always.mk", lines);
    run = fails("grep -q 'temporary wrapper script' smoke && cat always.mk >>Makefile && "
                "make -j2 check VERBOSE=1");
    expect_text(run, "FAIL smoke (exit status: 23)");

    passes("sed -i 's|/\\* The leak: this should be \\(.*\\) \\*/|\\1|' ticker.c");
    run = passes("make -j2 check && ./config.status && make -j2 check-scopecheck");
    expect_text(run, "# PASS:  2");
}
END_TEST

/* Each leaks its thread if LEAK is in the environment. */
static const char demo_c[] = "#include <pthread.h>\n#include <stdlib.h>\n"
                             "static void *work(void *result) { return result; }\n"
                             "int main(void) { pthread_t t; pthread_create(&t, 0, work, 0);\n"
                             "    return getenv(\"LEAK\") ? 0 : pthread_join(t, 0); }\n";
static const char demo_rs[] =
    "#[test] fn untidy() { if std::env::var(\"LEAK\").is_ok() {\n"
    "    std::thread::spawn(|| std::thread::sleep(std::time::Duration::from_secs(9999))); } }\n"
    "#[test] fn tidy() { std::thread::spawn(|| ()).join().unwrap(); }\n";
static const char demo_cc[] =
    "#include <gtest/gtest.h>\n#include <thread>\n"
    "TEST(Demo, Untidy) { if (getenv(\"LEAK\")) std::thread(pause).detach(); }\n"
    "TEST(Demo, Tidy) { std::thread([] {}).join(); }\n";

static const struct {
    const char *name;   /* of the package */
    const char *needs;  /* a program, or the path of a header */
    const char *header; /* the recipe's first line, which names its file */
    const char *source, *text, *build, *test, *sign;
} recipes[] = {
    {"cmake", "ctest", "# CMakeLists.txt", "demo.c", demo_c,
     "cmake -B build -Dscopecheck_DIR=$root$libdir/cmake/scopecheck . && make -C build",
     "cd build && ctest --output-on-failure", "1 unjoined"},
    {"meson", "meson", "# meson.build", "demo.c", demo_c, "meson setup build",
     "meson test -C build --setup=scopecheck --print-errorlogs --timeout-multiplier=0",
     "1 unjoined"},
    {"cargo", "cargo", "# .cargo/config.toml", "src/lib.rs", demo_rs,
     "cargo init --lib --vcs=none --name=demo", "cargo test --offline --lib", "demo::untidy"},
    {"libgtest-dev", "/usr/include/gtest/gtest.h", "// main.cc", "demo.cc", demo_cc,
     "c++ -g -o demo demo.cc main.cc $(pkg-config --cflags --libs gtest scopecheck)", "./demo",
     "1 test, listed below:\n[  FAILED  ] Demo.Untidy"},
};

static void write_in_project(const char *name, const char *text)
{
    g_autofree char *path = g_build_filename("project", name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    write_file(path, text);
}

START_TEST(a_recipe_fails_only_on_a_leak)
{
    install();
    g_autofree char *text = recipe(recipes[_i].header);
    write_in_project(strchr(recipes[_i].header, ' ') + 1, text);
    write_in_project(recipes[_i].source, recipes[_i].text);
    passes(recipes[_i].build);
    passes(recipes[_i].test);
    g_autofree char *leaking = g_strconcat("export LEAK=1; ", recipes[_i].test, NULL);
    struct run *run = fails(leaking);
    expect_text(run, recipes[_i].sign);
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    if (!getenv("libdir")) {
        add_skipped(tests, "recipes", "the environment of make check");
        return;
    }
    if (is_installed("autoreconf"))
        tcase_add_test(tests, the_example_fails_in_the_leaking_test_until_it_is_fixed);
    else
        add_skipped(tests, "the example project", "autoconf");
    for (int i = 0; i < (int)G_N_ELEMENTS(recipes); i++)
        if (is_installed(recipes[i].needs) || g_file_test(recipes[i].needs, G_FILE_TEST_IS_REGULAR))
            add_row(tests, a_recipe_fails_only_on_a_leak, i, "%s", recipes[i].name);
        else
            add_skipped(tests, "a recipe", recipes[i].name);
}
