/* The text report, in our layout and in Go's. */
#include "support/sample.h"

#include "report/common/escape.h"

START_TEST(threads_are_grouped_and_leaks_come_first)
{
    ck_assert_str_eq(TEXT(sample_server()),
                     "threadleak profile: total 3 (./server, pid 4120)\n"
                     "\n"
                     "2 threads [sem_wait (leaked)]:\n"
                     "lookup_task()\n\tserver.c:28\n"
                     "created by handle_request in thread 1\n\tserver.c:54\n"
                     "main()\n\tserver.c:88\n"
                     "why: nothing refers to the block they wait in\n"
                     "\n"
                     "thread 2 \"upload\" [nanosleep (outlived process)]:\n"
                     "upload()\n\tserver.c:12\n"
                     "created by main in thread 1\n\tserver.c:90\n"
                     "\n"
                     "SUMMARY: scopecheck: 2 leaked, 0 unjoined, 1 outlived\n");
}
END_TEST

START_TEST(a_clean_run_prints_nothing_unless_verbose)
{
    struct report *report = report_new();
    struct process_report *process = sample_process(report, "./server");
    process_report_note(process, "proofs were limited");
    sample_thread(process, VERDICT_BACKGROUND, "futex", "@libgomp.so.1", "");
    sample_thread(process, VERDICT_LIVE, "running", "main:1", "");
    sample_thread(process, VERDICT_OUTLIVED, "read", "excused:1", "")->suppressed = true;
    ck_assert_str_eq(TEXT(report), "");

    const char *text = TEXT(report, .verbosity = 1);
    ck_assert_has(text, "[futex (background)]:\n?\?()\n\t/usr/lib/libgomp.so.1+0x4f10\n");
    ck_assert_has(text, "note: proofs were limited\n");
    ck_assert_has(text, "0 outlived, 1 background, 1 suppressed\n");
    ck_assert_lacks(text, "excused");

    process_report_mark_unchecked(sample_process(report, "./static"), "it is statically linked");
    ck_assert_str_eq(TEXT(report),
                     "scopecheck: ./static (pid 4121) was not checked: it is statically linked\n");
}
END_TEST

START_TEST(root_causes_precede_larger_groups_behind_them)
{
    struct report *report = report_new();
    struct process_report *process = sample_process(report, "./server");
    for (int i = 0; i < 3; i++)
        sample_thread(process, VERDICT_LEAKED, "pthread_join", "behind:1", "")->depth = 1;
    sample_thread(process, VERDICT_LEAKED, "sem_wait", "small:2", "");
    for (int i = 0; i < 2; i++)
        sample_thread(process, VERDICT_LEAKED, "sem_wait", "large:3", "");
    ck_assert(g_pattern_match_simple("*large()*small()*behind()*", TEXT(report)));
}
END_TEST

START_TEST(an_unrolled_loop_is_one_group)
{
    struct report *report = sample_server();
    struct frame frames[] = {THREAD(report, 2)->created->frames[0],
                             THREAD(report, 2)->created->frames[1]};
    frames[0].offset++;
    THREAD(report, 2)->created = stack_new(frames, 2, false);
    ck_assert_has(TEXT(report), "2 threads [");
}
END_TEST

START_TEST(differing_reasons_are_each_shown_up_to_a_cap)
{
    const char *text = TEXT(sample_crowd());
    ck_assert_has(text, "\nwhy (thread 2): waits for a lock that tid 4122 holds\n"
                        "why (thread 3): waits for a lock that tid 4123 holds\n");
    ck_assert_has(text, "\nwhy: ...994 more elided...\n");
    ck_assert_has(text, " and 499 more): waits for a lock that tid 5121 holds\n");
    ck_assert_has(text, "the owner was created by main\n\tserver.c:80\n");
}
END_TEST

START_TEST(tasks_scopes_and_held_stacks_are_described)
{
    struct report *report = sample_server();
    struct finding *finding = THREAD(report, 0);
    struct site scopes[] = {{"request", "server.c", 40}, {"listener", "server.c", 7}};
    finding->scope_kind = SCOPE_KIND_SCOPE;
    finding->scope = scopes[0];
    finding->in_task = true;
    finding->task = (struct site){"fetch", "server.c", 41};
    finding->scopes = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof *scopes), scopes, 2);
    for (int i = 0; i < 2; i++)
        sample_thread(FIRST_PROCESS(report), VERDICT_UNJOINED, "finished", "", "main:3")
            ->stack_bytes = 8 << 20;

    const char *text = TEXT(report);
    ck_assert_has(text, "[nanosleep (outlived scope request)]");
    ck_assert_has(text, "task: fetch (server.c:41)\n"
                        "in scope: request (server.c:40) in listener (server.c:7)\n");
    ck_assert_has(text, "holds: 16.0 MiB of stack");
}
END_TEST

START_TEST(live_threads_and_what_is_unproven_show_in_mid_run)
{
    struct report *report = sample_server();
    THREAD(report, 0)->unproven = "main refers to it";
    sample_thread(FIRST_PROCESS(report), VERDICT_LIVE, "sem_wait", "idle:5", "")->unproven =
        "it is a global";
    ck_assert_lacks(TEXT(report), "not proven");
    ck_assert_has(TEXT(report, .verbosity = 1), "not proven: main refers to it\n");

    FIRST_PROCESS(report)->occasion = OCCASION_HANG;
    ck_assert_has(TEXT(report), "[sem_wait]:\nidle()\n\tserver.c:5\nnot proven: it is a global\n");
    ck_assert_lacks(TEXT(report, .verbosity = -1), "idle()");
}
END_TEST

START_TEST(frames_are_limited_and_outside_paths_stay_whole)
{
    struct report *report = sample_server();
    ck_assert_has(TEXT(report, .num_callers = 1), "server.c:54\n...1 frame elided...\n");

    g_autofree char *here = g_get_current_dir();
    g_autofree char *sibling = g_strconcat(here, "-other/a.c", NULL);
    g_autofree char *below = g_strconcat(here, "/src/b.c", NULL);
    struct frame frames[] = {{.file = sibling, .line = 1}, {.file = below, .line = 2}};
    THREAD(report, 0)->stack = stack_new(frames, 2, true);
    ck_assert_has(TEXT(report), sibling);
    ck_assert_has(TEXT(report), "\tsrc/b.c:2\n...additional frames elided...\n");
}
END_TEST

START_TEST(only_color_adds_escape_sequences)
{
    struct text_style style = {.color = true};
    ck_assert_has(text_report(sample_server(), style),
                  "\033[1;31m2 threads [sem_wait (leaked)]:\033[0m\n");
}
END_TEST

START_TEST(the_programs_text_stays_text)
{
    const char *text =
        TEXT(sample_hostile(), .debug = _i, .verbosity = 1, .gen_suppressions = true);
    ck_assert_has(text, HOSTILE_SHOWN);
    ck_assert_lacks(text, "\n\\xff");
    for (const char *c = text; *c; c++)
        ck_assert_msg(g_ascii_isprint(*c) || *c == '\n' || *c == '\t', "raw byte at %s", c);
}
END_TEST

START_TEST(ordinary_text_in_any_script_is_kept)
{
    const char *text = "caf\xc3\xa9 \xe7\xba\xbf \xf0\x9f\x91\xa9\xe2\x80\x8d\xf0\x9f\x92\xbb";
    ck_assert_str_eq(escape(text, ESCAPE_CONTROLS), text);
    ck_assert_str_eq(escape("\xc2\x9b \x7f \xed\xa0\x80 \xc0\x80 \xe7\xba", ESCAPE_CONTROLS),
                     "\\u009b \\x7f \\xed\\xa0\\x80 \\xc0\\x80 \\xe7\\xba");
}
END_TEST

START_TEST(debug_1_is_gos_counted_profile)
{
    ck_assert_str_eq(
        TEXT(sample_server(), .debug = 1),
        "threadleak profile: total 3\n"
        "2 @ 0x1c0 0x360 0x580\n"
        "# labels: {\"reason\":\"unreachable\", \"verdict\":\"leaked\", \"wait\":\"sem_wait\"}\n"
        "#\t0x1c0\tlookup_task\tserver.c:28\n"
        "#\t0x360\thandle_request\tserver.c:54\n"
        "#\t0x580\tmain\t\tserver.c:88\n"
        "\n"
        "1 @ 0xc0 0x5a0\n"
        "# labels: {\"verdict\":\"outlived\", \"wait\":\"nanosleep\"}\n"
        "#\t0xc0\tupload\tserver.c:12\n"
        "#\t0x5a0\tmain\tserver.c:90\n"
        "\n");
}
END_TEST

START_TEST(debug_2_is_gos_dump_of_every_thread)
{
    struct report *report = sample_server();
    sample_thread(FIRST_PROCESS(report), VERDICT_LIVE, "running", "main:95", "")->number = 1;
    ck_assert(g_str_has_prefix(TEXT(report, .debug = 2),
                               "thread 1 [running]:\nmain()\n\tserver.c:95\n\n"
                               "thread 2 \"upload\" [nanosleep (outlived process)]:\n"
                               "upload()\n\tserver.c:12\n"
                               "created by main in thread 1\n\tserver.c:90\n\n"
                               "thread 3 [sem_wait (leaked)]:\nlookup_task()\n\tserver.c:28\n"
                               "created by handle_request in thread 1\n\tserver.c:54\n\n"
                               "thread 4 [sem_wait (leaked)]:\n"));
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    tcase_add_test(tests, threads_are_grouped_and_leaks_come_first);
    tcase_add_test(tests, a_clean_run_prints_nothing_unless_verbose);
    tcase_add_test(tests, root_causes_precede_larger_groups_behind_them);
    tcase_add_test(tests, an_unrolled_loop_is_one_group);
    tcase_add_test(tests, differing_reasons_are_each_shown_up_to_a_cap);
    tcase_add_test(tests, tasks_scopes_and_held_stacks_are_described);
    tcase_add_test(tests, live_threads_and_what_is_unproven_show_in_mid_run);
    tcase_add_test(tests, frames_are_limited_and_outside_paths_stay_whole);
    tcase_add_test(tests, only_color_adds_escape_sequences);
    tcase_add_loop_test(tests, the_programs_text_stays_text, 0, 3);
    tcase_add_test(tests, ordinary_text_in_any_script_is_kept);
    tcase_add_test(tests, debug_1_is_gos_counted_profile);
    tcase_add_test(tests, debug_2_is_gos_dump_of_every_thread);
}
