/* Python's frames: live, in cores and at creation, and in the places where frames are used. */
#include "scopecheck/python/python.h"

/* In the form of random_stacks.py's. The threading module's own call of `start` is not in that. */
static json_t *python_frames(const json_t *stack, bool creation)
{
    json_t *frames = json_array(), *frame;
    size_t i;
    json_array_foreach(stack, i, frame) if (g_str_equal(text_of(frame, "language"), "python"))
        json_array_append_new(frames, json_pack("[OOO]", json_object_get(frame, "function"),
                                                json_object_get(frame, "file"),
                                                json_object_get(frame, "line")));
    if (creation)
        json_array_remove(frames, 0);
    return frames;
}

enum { CHAINS = 40 };

static void expect_pythons_own_frames(const struct run *run, bool creation)
{
    const char *key = creation ? "created" : "stack", *name;
    json_t *expected = json_load_file("expected.json", 0, NULL), *stacks;
    int compared = 0;
    json_object_foreach(expected, name, stacks)
    {
        json_t *wanted = json_object_get(stacks, key), *group = thread_named(run, name).group;
        if (!wanted)
            continue;
        json_t *ours = python_frames(json_object_get(group, key), creation);
        expect(run, json_equal(ours, wanted), "%s: %s is\n%s, not\n%s", name, key,
               json_dumps(ours, 0), json_dumps(wanted, 0));
        compared++;
    }
    ck_assert_int_eq(compared, creation ? CHAINS : 2 * CHAINS);
}

static struct run *start_random_stacks(int seed)
{
    struct run *target =
        START(PYTHON("random_stacks.py", format("%d", seed), format("%d", CHAINS)), .way = NATIVE,
              .env = ARGS(format("LD_PRELOAD=%s", SHIM), "SCOPECHECK_OPTIONS=error-exitcode=0"));
    run_await(target, "ready\n");
    return target;
}

START_TEST(random_stacks_are_as_python_sees_them)
{
    const struct run *run = CHECK(start_random_stacks(_i)->pid);
    expect_pythons_own_frames(run, false);
    expect_pythons_own_frames(run, true);
}
END_TEST

START_TEST(a_core_has_them_too)
{
    const struct run *target = target_start_dumpable(ARGS(
        "env", format("LD_PRELOAD=%s", SHIM), "MALLOC_ARENA_MAX=1", "prlimit", "--stack=1048576",
        INTERPRETER, "-B", SCRIPT("random_stacks.py"), "0", format("%d", CHAINS)));
    const struct run *run = check_dump(target, target->pid, GCORE);
    kill(target->pid, SIGKILL);
    expect_pythons_own_frames(run, false);
    expect_pythons_own_frames(run, true);
}
END_TEST

START_TEST(an_embedders_frames_lie_between_pythons)
{
    const struct run *run = RUN(ARGS(FIXTURE("embedder")));
    expect_counts(run, .outlived = 2);
    g_autoptr(GString) functions = g_string_new(NULL);
    size_t i;
    json_t *frame;
    json_array_foreach(json_object_get(json_array_get(run->findings, 0), "created"), i, frame)
        g_string_append_printf(functions, "%s ", text_of(frame, "function"));
    ck_assert_str_eq(functions->str, "Thread.start inner relay outer <module> run_script main ");
    expect(run, json_array_size(run->findings) == 2, "each run has its own caller in main");
    json_array_foreach(run->findings, i, frame)
        ck_assert_str_eq(text_of(frame, "wait"), "Event.wait");
}
END_TEST

static const struct {
    const char *name, *program, *note;
} impostors[] = {
    {"a later version", FIXTURE("impostor-FUTURE"), "and this is Python 3.99"},
    {"another build", FIXTURE("impostor"), "this build of Python 3.14 is free-threaded"},
};

START_TEST(an_unknown_python_gives_native_frames_and_a_note)
{
    const struct run *run = RUN(ARGS(impostors[_i].program));
    expect_counts(run, .outlived = 1);
    expect(run, has_function(json_array_get(run->findings, 0), "stack", "_PyEval_EvalFrameDefault"),
           "its native frames are missing");
    expect_text(run, impostors[_i].note);
}
END_TEST

static struct run *expect_only_one_has_returned(const char *const *command, const char *option)
{
    struct run *target = START(command, .way = NATIVE, .env = ARGS(format("LD_PRELOAD=%s", SHIM)));
    run_await(target, "ready\n");
    const struct run *run = CHECK(target->pid, "--scope=handle", option);
    expect_counts(run, .outlived = 1);
    expect_status(run, 23);
    ck_assert_str_eq(text_of(thread_named(run, "returned").group, "verdict"), "outlived");
    return target;
}

START_TEST(a_python_function_is_a_scope)
{
    struct run *target =
        expect_only_one_has_returned(PYTHON("scopes.py", FIXTURE("pool.so")), NULL);
    const struct run *run = CHECK(target->pid, "--scope=session");
    expect_counts(run, 0);
    expect_status(run, 125);
    expect_text(run, "a generator started a thread");

    expect_status(CHECK(target->pid, "--scope=load"), 0);
    run = CHECK(target->pid, "--scope=handle_deep");
    expect_status(run, 125);
    expect_text(run, "too large a stack");
}
END_TEST

START_TEST(so_it_is_in_a_greenlet)
{
    expect_only_one_has_returned(ARGS(SYSTEM_PYTHON, "-B", SCRIPT("greenlets.py")),
                                 "--scope=session");
}
END_TEST

START_TEST(rules_name_python_functions_and_files)
{
    write_file("rules", "outlived:stack=^poll$ && created=/exits.py$\n");
    const struct run *run = RUN(PYTHON("exits.py", "daemons"),
                                .options = ARGS("--suppressions=rules", "--gen-suppressions"));
    expect_counts(run, .outlived = 2);
    expect_text(run, "created=^start$");
}
END_TEST

START_TEST(a_baseline_of_one_script_excuses_no_other)
{
    const char *leak = "import threading\n"
                       "threading.Thread(target=threading.Event().wait, daemon=True).start()\n";
    write_file("old.py", leak);
    write_file("also_old.py", leak);
    expect_status(RUN(ARGS(INTERPRETER, "old.py"), ARGS("--gen-suppressions=rules")), 0);
    expect_status(RUN(ARGS(INTERPRETER, "./old.py"), ARGS("--suppressions=rules")), 0);
    expect_status(RUN(ARGS(INTERPRETER, "also_old.py"), ARGS("--suppressions=rules")), 23);
}
END_TEST

START_TEST(nor_one_that_leaks_through_the_same_module)
{
    write_file("client.py",
               "import threading\n"
               "def connect():\n"
               "    threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
               "connect()\n");
    write_file("old.py", "import client\nclient.connect()\n");
    write_file("new.py", "import client\nclient.connect()\n");
    write_file("imports.py", "import client\n");
    expect_status(RUN(ARGS(INTERPRETER, "old.py"), ARGS("--gen-suppressions=rules")), 0);
    expect_status(RUN(ARGS(INTERPRETER, "old.py"), ARGS("--suppressions=rules")), 0);
    expect_status(RUN(ARGS(INTERPRETER, "imports.py"), ARGS("--suppressions=rules")), 0);
    expect_status(RUN(ARGS(INTERPRETER, "new.py"), ARGS("--suppressions=rules")), 23);
}
END_TEST

START_TEST(a_baseline_of_one_target_excuses_no_other)
{
    expect_status(RUN(PYTHON("targets.py", "old"), ARGS("--gen-suppressions=rules")), 0);
    expect_status(RUN(PYTHON("targets.py", "old"), ARGS("--suppressions=rules")), 0);
    expect_status(RUN(PYTHON("targets.py", "late"), ARGS("--suppressions=rules")), 0);
    expect_status(RUN(PYTHON("targets.py", "new"), ARGS("--suppressions=rules")), 23);
    expect_status(RUN(PYTHON("targets.py", "library"), ARGS("--suppressions=rules")), 23);
}
END_TEST

START_TEST(every_format_has_the_python_line)
{
    const struct run *run =
        RUN(PYTHON("exits.py", "freed_code"),
            .options = ARGS("--sarif=out.sarif", "--html=out.html", "--pprof=out.pb.gz"));
    expect_text(run, "/src/generated.py:3");
    for (const char *const *file = ARGS("out.sarif", "out.html", "out.pb.gz"); *file; file++)
        expect(run, command_works(format("zgrep -qa /src/generated.py %s", *file)),
               "%s lacks the creator", *file);
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    tcase_add_loop_test(tests, random_stacks_are_as_python_sees_them, 1, 4);
    if (dumper_needs(GCORE))
        add_skipped(tests, "a_core_has_them_too", dumper_needs(GCORE));
    else
        tcase_add_test(tests, a_core_has_them_too);
    tcase_add_test(tests, an_embedders_frames_lie_between_pythons);
    ADD_ROWS(tests, an_unknown_python_gives_native_frames_and_a_note, impostors);
    tcase_add_test(tests, a_python_function_is_a_scope);
    if (command_works(SYSTEM_PYTHON " -c 'import greenlet'"))
        tcase_add_test(tests, so_it_is_in_a_greenlet);
    else
        add_skipped(tests, so_it_is_in_a_greenlet->name, "python3-greenlet");
    tcase_add_test(tests, rules_name_python_functions_and_files);
    tcase_add_test(tests, a_baseline_of_one_script_excuses_no_other);
    tcase_add_test(tests, nor_one_that_leaks_through_the_same_module);
    bool names_classes =
        command_works(format("%s -c '(lambda: 0).__code__.co_qualname'", INTERPRETER));
    add_unless(tests, a_baseline_of_one_target_excuses_no_other, 0,
               names_classes ? NULL : "Python 3.11");
    tcase_add_test(tests, every_format_has_the_python_line);
}
