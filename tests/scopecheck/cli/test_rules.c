/* The language of suppression files. */
#include "support/sample.h"

#include "cli/rules.h"
#include "report/suggest.h"

static struct suppressions *apply(const char *rules, struct report *report)
{
    GError *error = NULL;
    struct suppressions *suppressions = suppressions_new();
    ck_assert_msg(suppressions_parse(suppressions, "rules", rules, strlen(rules), &error), "%s",
                  error->message);
    suppressions_apply(suppressions, FIRST_PROCESS(report));
    return suppressions;
}

static const struct {
    const char *text;
    size_t suppressed;
} rules[] = {
    {"thread:*", 3},
    {"thread:^/srv/server$", 3},
    {"thread:kup_t", 2},
    {"thread:^kup_t", 0},
    {"thread:lookup$", 0},
    {"thread:^lookup_task*task$", 0},
    {"thread:^l*k*k$", 2},
    {"thread:look?p", 0},
    {"unjoined:main", 0},
    {"thread:^upload$ | ^handle_request$", 3},
    {"thread:main && lookup_task", 2},
    {"thread:upload && lookup_task", 0},
    {"thread:stack=main | upload", 1},
    {"thread:top=upload", 1},
    {"thread:start=main", 0},
    {"thread:created=lookup_task", 0},
    {"thread:created=handle_request", 2},
    {"thread:name=^upl", 1},
    {"thread:wait=sem_", 2},
    {"thread:operator||", 0},
    {"race:main\nrace_top:main\nmutex:main\ndeadlock:main\nsignal:main\ncalled_from_lib:server", 0},
    {"leaked:lookup_task  # known", 2},
    {"leaked:lookup_task$\t#123 && nothing", 2},
    {"thread:name=^upload$ #known: see #12", 1},
    {"thread:name=^upload$ && main #12", 1},
    {"  # thread:*", 0},
    {"# old Mac\routlived:upload$\r", 1},
    {"\xef\xbb\xbfleaked:task$\n\xef\xbb\xbfoutlived :\xc2\xa0upload$\t&&\tmain", 3},
};

START_TEST(a_rule_matches_what_it_says)
{
    struct report *report = sample_server();
    apply(rules[_i].text, report);
    ck_assert_uint_eq(report_summary(report).suppressed, rules[_i].suppressed);
}
END_TEST

/* As in a long watch of workers that rename themselves for each request. */
START_TEST(a_name_matches_after_megabytes_of_others)
{
    struct report *report = sample_server();
    struct suppressions *suppressions = apply("thread:name=^known$", report);
    struct finding *thread = THREAD(report, 0);
    char name[1024];
    thread->name = name;
    for (int i = 0; i < 4096; i++) {
        g_snprintf(name, sizeof name, "%01000d", i);
        suppressions_apply(suppressions, FIRST_PROCESS(report));
    }
    ck_assert(!thread->suppressed);
    g_strlcpy(name, "known", sizeof name);
    suppressions_apply(suppressions, FIRST_PROCESS(report));
    ck_assert(thread->suppressed);
}
END_TEST

static const char *const number_signs[] = {
    "thread:^run::{lambda()#1}$",
    "thread:lambda()#1 # the first",
    "thread:name=^worker #2$ # idle",
    "thread:run && name=worker #*",
    "thread:/build #7/",
};

START_TEST(a_number_sign_can_be_part_of_a_pattern)
{
    struct report *report = report_new();
    struct process_report *process = sample_process(report, "./server");
    struct frame frames[] = {{.function = "run::{lambda()#1}", .module = "/build #7/server"},
                             {.function = "run::{lambda()#2}", .module = "/build #8/server"}};
    for (int i = 0; i < 2; i++) {
        struct finding *finding = sample_thread(process, VERDICT_LEAKED, "futex", "", "");
        finding->stack = stack_new(&frames[i], 1, false);
        finding->name = i ? "worker" : "worker #2";
    }
    apply(number_signs[_i], report);
    ck_assert(THREAD(report, 0)->suppressed && !THREAD(report, 1)->suppressed);
}
END_TEST

static const struct {
    const char *name, *text, *message;
} mistakes[] = {
    {"no type", "# a\r\n\r\nworker\r\n", "rules:3: expected TYPE:PATTERN"},
    {"misspelt type", "thred:worker", "rules:1: unknown type 'thred'"},
    {"Valgrind's", "\n{\n name\n}", "rules:2: Valgrind's syntax"},
    {"no pattern", "thread: ", "rules:1: a pattern is empty"},
    {"only a comment", "thread: # later", "rules:1: a pattern is empty"},
    {"no second term", "thread:a &&", "rules:1: a pattern is empty"},
    {"no alternative", "thread:a |", "rules:1: a pattern is empty"},
    {"no value", "thread:name=", "rules:1: a pattern is empty"},
};

static const char *error_of_loading(const char *flag)
{
    GError *error = NULL;
    ck_assert_ptr_null(rules_load(options_parse((char **)ARGS("", flag, "p"), NULL), &error));
    return error->message;
}

START_TEST(a_mistake_is_named_with_its_line)
{
    write_file("rules", mistakes[_i].text);
    ck_assert_has(error_of_loading("--suppressions=rules"), mistakes[_i].message);
}
END_TEST

START_TEST(what_is_no_text_file_is_refused)
{
    ck_assert_has(error_of_loading("--suppressions=/dev/zero"), "at most 16 MiB");
    ck_assert_has(error_of_loading("--suppressions=/proc/self/cmdline"), "UTF-8 text");
}
END_TEST

START_TEST(a_background_rule_needs_the_whole_stack_and_excuses_no_proof)
{
    struct report *report = report_new();
    struct process_report *process = sample_process(report, "./server");
    const char *idle = "wait@libpool.so loop@libpool.so";
    sample_thread(process, VERDICT_OUTLIVED, "futex", idle, "main:1");
    sample_thread(process, VERDICT_LIVE, "futex", idle, "main:1");

    sample_thread(process, VERDICT_LEAKED, "futex", idle, "");
    sample_thread(process, VERDICT_UNJOINED, "finished", idle, "");
    sample_thread(process, VERDICT_OUTLIVED, "futex", "wait@libpool.so job:3 loop@libpool.so", "");
    sample_thread(process, VERDICT_OUTLIVED, "futex", "", "@libpool.so");
    sample_thread(process, VERDICT_OUTLIVED, "futex", idle, "")->scope_kind = SCOPE_KIND_LIBRARY;
    sample_thread(process, VERDICT_OUTLIVED, "futex", "", "")->stack =
        stack_new(sample_stack(idle)->frames, 1, true);

    apply("background:libpool.so", report);
    for (guint i = 0; i < process->findings->len; i++)
        ck_assert_int_eq(THREAD(report, i)->verdict == VERDICT_BACKGROUND, i < 2);
}
END_TEST

START_TEST(hits_are_counted)
{
    g_autoptr(GString) hits = g_string_new(NULL);
    suppressions_describe_hits(apply("leaked:unused\nleaked:main\nthread:*", sample_server()),
                               hits);
    ck_assert_str_eq(
        hits->str,
        "unused: rules:1: leaked:unused\nsuppressed 2 by leaked:main\nsuppressed 1 by thread:*\n");
}
END_TEST

static struct report *sample_awkward(void)
{
    struct report *report = report_new();
    struct process_report *process = sample_process(report, "./server");
    sample_thread(process, VERDICT_OUTLIVED, "read", "@libfoo.so", "@libfoo.so");
    sample_thread(process, VERDICT_UNJOINED, "finished", "", "");
    sample_thread(process, VERDICT_LEAKED, "futex", "^name=a$:1", "operator*:2");
    struct frame frame = {.function = g_intern_string(" f<a && b | c> # d\xc2\xa0x\xef\xbb\xbf ")};
    sample_thread(process, VERDICT_LEAKED, "futex", "", "")->stack = stack_new(&frame, 1, false);
    return report;
}

START_TEST(generated_rules_round_trip)
{
    struct report *(*const makers[])(void) = {sample_hostile, sample_awkward, sample_crowd};
    struct report *report = makers[_i]();
    char *text = strstr(TEXT(report, .gen_suppressions = true), "# Suppressions");
    *strstr(text, "\n\n") = '\0';
    apply(text, report);
    struct summary left = report_summary(report);
    ck_assert_uint_eq(left.threads[VERDICT_LEAKED] + left.threads[VERDICT_UNJOINED] +
                          left.threads[VERDICT_OUTLIVED],
                      0);
}
END_TEST

START_TEST(a_generated_rule_names_the_users_own_functions)
{
    struct report *report = report_new();
    struct finding *finding = sample_thread(sample_process(report, "./server"), VERDICT_OUTLIVED,
                                            "read", "get:1 work:2 std::__invoke:3 @libstdc++.so",
                                            "@libstdc++.so std::thread::thread:4 serve:5");
    ck_assert_str_eq(suggest_suppression(FIRST_PROCESS(report), finding),
                     "thread:created=^serve$ && program=^server$");
    finding->stack = sample_stack("@liblzma.so.5.4.1");
    ck_assert_str_eq(suggest_suppression(FIRST_PROCESS(report), finding),
                     "thread:stack=/liblzma.so*$ && created=^serve$ && program=^server$");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    for (int row = 0; row < (int)G_N_ELEMENTS(rules); row++)
        add_row(tests, a_rule_matches_what_it_says, row, "%d", row);
    tcase_add_loop_test(tests, a_number_sign_can_be_part_of_a_pattern, 0,
                        G_N_ELEMENTS(number_signs));
    ADD_ROWS(tests, a_mistake_is_named_with_its_line, mistakes);
    tcase_add_test(tests, what_is_no_text_file_is_refused);
    tcase_add_test(tests, a_background_rule_needs_the_whole_stack_and_excuses_no_proof);
    tcase_add_test(tests, a_name_matches_after_megabytes_of_others);
    tcase_add_test(tests, hits_are_counted);
    tcase_add_loop_test(tests, generated_rules_round_trip, 0, 3);
    tcase_add_test(tests, a_generated_rule_names_the_users_own_functions);
}
