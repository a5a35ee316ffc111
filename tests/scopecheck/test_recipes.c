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
    run = fails("cp smoke copy.test && make check TESTS=copy.test VERBOSE=1");
    expect_text(run, "FAIL copy.test (exit status: 23)");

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

static const struct {
    const char *name, *lines;
} harnesses[] = {
    {"serial", "AUTOMAKE_OPTIONS = serial-tests\nTESTS = demo\n"},
    {"check-local", "TESTS = tidy\ncheck-local:\n\t./demo\n"},
    {"rule", "TESTS = tidy\ncheck: mine\nmine:\n\t./demo\n"},
    {"plain makefile", "TESTS = tidy\nSUBDIRS = plain\n"},
    {"driver", "TESTS = demo\nLOG_DRIVER := $(SHELL) $(top_srcdir)/driver\n"},
    {"lazy", "TESTS = demo\nRECHECK_LOGS =\n"},
    {"GNUmakefile", "TESTS = tidy\nSUBDIRS = gnu\n"},
};

START_TEST(the_automake_target_reaches_every_harness)
{
    install();
    g_autofree char *makefile = g_strconcat("@SCOPECHECK_RULES@\n", harnesses[_i].lines, NULL);
    write_file("project/Makefile.am", makefile);
    write_file("project/configure.ac", "AC_INIT([demo], [1])\nAM_INIT_AUTOMAKE([foreign])\n"
                                       "SCOPECHECK_INIT\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n");
    write_file("project/demo.c", demo_c);
    if (strstr(makefile, "SUBDIRS = gnu"))
        passes("mkdir gnu && ln -s ../demo gnu/demo.own && "
               "printf 'TEST_EXTENSIONS = .own\\nTESTS = demo.own\\n' >gnu/GNUmakefile.am && "
               "sed -i 's|Makefile|& gnu/GNUmakefile|' configure.ac");
    if (strstr(makefile, "SUBDIRS = plain"))
        passes("mkdir plain && cd plain && echo 'include rules.mk' >Makefile && "
               "echo 'all check: ; ../demo' >rules.mk");
    passes("cc -pthread -o demo demo.c && echo '#!/bin/sh' >tidy && chmod +x tidy && "
           "cp \"$(automake --print-libdir)/test-driver\" driver && "
           "aclocal && autoconf && automake -a && ./configure && make check-scopecheck");
    expect_text(fails("LEAK=1 make check-scopecheck VERBOSE=1"), "1 unjoined");
}
END_TEST

static const char demo_rs[] =
    "#[test] fn untidy() { if std::env::var(\"LEAK\").is_ok() {\n"
    "    std::thread::spawn(|| std::thread::sleep(std::time::Duration::from_secs(9999))); } }\n"
    "#[test] fn tidy() { std::thread::spawn(|| ()).join().unwrap(); }\n";
static const char demo_cc[] =
    "#include <gtest/gtest.h>\n#include <thread>\n"
    "TEST(Demo, Untidy) { if (getenv(\"LEAK\")) std::thread(pause).detach(); }\n"
    "TEST(Demo, Tidy) { std::thread([] {}).join(); }\n";

static const char demo_catch[] =
    "#include <catch2/catch.hpp>\n#include <thread>\n#include <unistd.h>\n"
    "TEST_CASE(\"untidy\") { SECTION(\"a\") { if (getenv(\"LEAK\")) std::thread(pause).detach(); } "
    "}\n"
    "TEST_CASE(\"tidy\") { std::thread([] {}).join(); }\n";
/* The tidy test's thread runs from its setup to its teardown. */
static const char demo_cmocka[] =
    "#include \"prelude.h\"\n#include <stdlib.h>\nstatic pthread_t t; static int shared;\n"
    "static void *work(void *result) { return result; }\n"
    "static int share(void **state) { *state = &shared; return 0; }\n"
    "static int start(void **state) { return pthread_create(&t, 0, work, state); }\n"
    "static int stop(void **state) { return pthread_join(t, state); }\n"
    "static void tidy(void **state) { assert_ptr_equal(*state, &shared); }\n"
    "static void untidy(void **state) { if (getenv(\"LEAK\")) start(state); }\n"
    "int main(void) { const struct CMUnitTest tests[] = { cmocka_unit_test(untidy),\n"
    "    cmocka_unit_test_setup_teardown(tidy, start, stop) };\n"
    "    return cmocka_run_group_tests(tests, share, NULL); }\n";

#define CMAKE "cmake -B build -Dscopecheck_DIR=$root$libdir/cmake/scopecheck . && make -C build"

static const struct {
    const char *name;   /* of the package */
    const char *needs;  /* a program, or the path of a header */
    const char *header; /* the recipe's first line, which names its file */
    const char *source, *text, *build, *test, *sign;
} recipes[] = {
    {"cmake", "ctest", "# CMakeLists.txt", "demo.c", demo_c, CMAKE,
     "cd build && ctest --output-on-failure", "1 unjoined"},
    {"meson", "meson", "# meson.build", "demo.c", demo_c, "meson setup build",
     "meson test -C build --setup=scopecheck --print-errorlogs --timeout-multiplier=0",
     "1 unjoined"},
    {"cargo", "cargo", "# .cargo/config.toml", "src/lib.rs", demo_rs,
     "cargo init --lib --vcs=none --name=demo", "cargo test --offline --lib", "demo::untidy"},
    {"libgtest-dev", "/usr/include/gtest/gtest.h", "// threads.cc", "demo.cc", demo_cc,
     "c++ -g -o demo demo.cc threads.cc $(pkg-config --cflags --libs gtest_main scopecheck)",
     "./demo", "1 test, listed below:\n[  FAILED  ] Demo.Untidy"},
    {"catch2", "/usr/include/catch2/catch.hpp", "// catch_threads.cc", "demo.cc", demo_catch,
     "cat demo.cc >>catch_threads.cc && "
     "c++ -g -o demo catch_threads.cc -lCatch2WithMain $(pkg-config --cflags --libs scopecheck)",
     "./demo --reporter=junit", "<failure type=\"scopecheck\">\nFAILED:\n1 thread left behind"},
    {"libcmocka-dev", "/usr/include/cmocka.h", "// prelude.h", "demo.c", demo_cmocka,
     "cc -g -Wall -Wextra -Werror -o demo demo.c $(pkg-config --cflags --libs cmocka scopecheck)",
     "CMOCKA_MESSAGE_OUTPUT=xml ./demo",
     "<failure><![CDATA[1 thread left behind, started by start"},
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

static void write_cmake_project(const char *more)
{
    install();
    g_autofree char *lists = recipe("# CMakeLists.txt");
    g_autofree char *whole = g_strconcat(lists, more, NULL);
    write_in_project("CMakeLists.txt", whole);
    write_in_project("demo.c", demo_c);
}

START_TEST(ctest_keeps_arguments_and_gets_a_report_before_its_limit)
{
    write_cmake_project("add_subdirectory(below)\n");
    write_in_project("below/CMakeLists.txt",
                     "add_test(NAME words COMMAND printf <%s> \"a;b\" \"\" \"$c\")\n"
                     "add_test(NAME own COMMAND printenv SCOPECHECK_OPTIONS KEPT)\n"
                     "set_tests_properties(own PROPERTIES TIMEOUT 5000 ENVIRONMENT KEPT=yes)\n"
                     "add_test(NAME usual COMMAND printenv SCOPECHECK_OPTIONS)\n"
                     "add_test(NAME by_text COMMAND sh -c \"../demo; echo done\")\n"
                     "set_tests_properties(by_text PROPERTIES PASS_REGULAR_EXPRESSION done\n"
                     "  ENVIRONMENT SCOPECHECK_OPTIONS=log-file=log)\n"
                     "add_test(NAME modified COMMAND sh -c \"../demo; echo $KEPT\")\n"
                     "set_tests_properties(modified PROPERTIES PASS_REGULAR_EXPRESSION yes\n"
                     "  ENVIRONMENT_MODIFICATION\n"
                     "  \"SCOPECHECK_OPTIONS=set:quiet=1;KEPT=set:yes\")\n"
                     "add_test(NAME inverted COMMAND sh -c \"../demo; false\")\n"
                     "set_tests_properties(inverted PROPERTIES WILL_FAIL TRUE)\n"
                     "add_test(NAME slow COMMAND sh -c \"sleep \\${LEAK:+999}0; false\")\n"
                     "set_tests_properties(slow PROPERTIES WILL_FAIL TRUE)\n");
    struct run *run = passes(CMAKE " && cd build/below && ctest -V --timeout 99");
    expect_text(run, "<a;b><><$c>");
    expect_text(run, "2: timeout=4990000e-3:\n2: yes\n");
    expect_text(run, "3: timeout=89100e-3:\n");
    run = fails("cd build/below && LEAK=1 ctest -E slow");
    expect_text(run, "3 tests failed out of 6");
    fails("cd build/below && LEAK=1 SCOPECHECK_OPTIONS=timeout=0.1 ctest -R slow");
}
END_TEST

START_TEST(ctest_checks_tests_with_odd_origins_names_and_environments)
{
    write_cmake_project(
        "file(WRITE ${CMAKE_BINARY_DIR}/more.cmake \"add_test(included ./demo)\")\n"
        "set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILE ${CMAKE_BINARY_DIR}/more.cmake)\n"
        "foreach(name twice bracket backslash)\n"
        "  add_test(NAME ${name} COMMAND sh -c \"./demo; echo \\\"<$A>\\\"; false\")\n"
        "  set_tests_properties(${name} PROPERTIES WILL_FAIL TRUE)\n"
        "endforeach()\n"
        "set_tests_properties(bracket PROPERTIES ENVIRONMENT \"A=[\")\n"
        "set_tests_properties(backslash PROPERTIES ENVIRONMENT \"A=\\\\\")\n"
        "add_subdirectory(below)\n");
    write_in_project("below/CMakeLists.txt", "add_test(NAME twice COMMAND true)\n");
    struct run *run = passes(CMAKE " && ctest --test-dir build -V");
    expect_text(run, "<[>");
    expect_text(run, "<\\>");
    expect_text(fails("LEAK=1 ctest --test-dir build"), "5 tests failed out of 6");
}
END_TEST

START_TEST(ctest_checks_the_tests_that_it_discovers)
{
    write_cmake_project(
        "function(discover name script)\n"
        "  discover_tests(COMMAND sh -c \"./demo; printf '<%s>' \\\"$@\\\"; echo; ${script}\" sh\n"
        "    \"a;b\" \"\" [[\\n]] DISCOVERY_ARGS list DISCOVERY_MATCH \"^.*<(li)st>$\"\n"
        "    TEST_NAME ${name}.\\\\1 TEST_ARGS \\\\1 TEST_PROPERTIES ${ARGN})\n"
        "endfunction()\n"
        "discover(plain true TIMEOUT 5000)\n"
        "discover(by_text true PASS_REGULAR_EXPRESSION li)\n"
        "discover(inverted \"test $4 = list\" WILL_FAIL TRUE)\n");
    struct run *run = passes(CMAKE " && ctest --test-dir build -V");
    expect_text(run, "<a;b><><\\n><li>");
    expect_text(run, "--timeout=4990000e-3");
    expect_text(fails("LEAK=1 ctest --test-dir build"), "4 tests failed out of 4");
}
END_TEST

START_TEST(a_baseline_turns_the_suite_green)
{
    write_cmake_project("");
    passes(CMAKE);
    fails("LEAK=1 ctest --test-dir build");
    g_autofree char *commands = recipe("# Record, then check.");
    g_autofree char *script = g_strconcat("export LEAK=1\n", commands, NULL);
    passes(script);
}
END_TEST

START_TEST(the_steps_of_githubs_job_fail_on_a_leak_and_leave_sarif)
{
    write_cmake_project("");
    g_autofree char *workflow = recipe("# .github/workflows/threads.yml");
    write_in_project("threads.yml", workflow);
    passes("sed -i /scopecheck/d CMakeLists.txt; touch threads.supp; "
           "sed -n 's/^ *- run: //p' threads.yml >steps; sh -e steps");
    struct run *run = fails("LEAK=1 sh -e steps");
    expect_status(run, 23);
    passes("grep -q 'demo.c' $(sed -n 's/.*sarif_file: \\(.*\\)}/\\1/p' threads.yml)");
}
END_TEST

START_TEST(a_region_by_hand_reports_its_thread)
{
    install();
    g_autofree char *lines = recipe("struct scopecheck_region *region = scopecheck_begin(");
    g_autofree char *program = g_strdup_printf(
        "#include <scopecheck.h>\n#include <stdio.h>\n"
        "static void *work(void *file) { return file; }\n"
        "static void upload(void *file) { pthread_t t; pthread_create(&t, 0, work, file); }\n"
        "int main(void) { void *file = 0;\n%s}\n",
        lines);
    write_in_project("demo.c", program);
    struct run *run = fails("cc -g demo.c $(pkg-config --cflags --libs scopecheck) && ./a.out");
    expect_text(run, "1 thread left behind, started by upload");
}
END_TEST

static bool ctest_can_discover(void)
{
    g_autofree char *commands = NULL;
    return g_spawn_command_line_sync("cmake --help-command-list", &commands, NULL, NULL, NULL) &&
           strstr(commands, "\ndiscover_tests\n");
}

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    if (!getenv("libdir")) {
        add_skipped(tests, "recipes", "the environment of make check");
        return;
    }
    if (is_installed("autoreconf")) {
        tcase_add_test(tests, the_example_fails_in_the_leaking_test_until_it_is_fixed);
        ADD_ROWS(tests, the_automake_target_reaches_every_harness, harnesses);
    } else {
        add_skipped(tests, "the recipes for Automake", "autoconf");
    }
    tcase_add_test(tests, a_region_by_hand_reports_its_thread);
    if (is_installed("ctest")) {
        tcase_add_test(tests, ctest_keeps_arguments_and_gets_a_report_before_its_limit);
        tcase_add_test(tests, ctest_checks_tests_with_odd_origins_names_and_environments);
        tcase_add_test(tests, a_baseline_turns_the_suite_green);
        tcase_add_test(tests, the_steps_of_githubs_job_fail_on_a_leak_and_leave_sarif);
    } else {
        add_skipped(tests, "the recipes for CTest", "cmake");
    }
    if (ctest_can_discover()) /* before CMake 4.4 there are no such tests to check */
        tcase_add_test(tests, ctest_checks_the_tests_that_it_discovers);
    for (int i = 0; i < (int)G_N_ELEMENTS(recipes); i++)
        if (is_installed(recipes[i].needs) || g_file_test(recipes[i].needs, G_FILE_TEST_IS_REGULAR))
            add_row(tests, a_recipe_fails_only_on_a_leak, i, "%s", recipes[i].name);
        else
            add_skipped(tests, "a recipe", recipes[i].name);
}
