/* Reports lead with the user's code. */
#include "support/findings.h"
#include "support/sample.h"

#include "report/common/frames.h"
#include "target/symbols/short_name.h"

static const struct {
    const char *full, *shortened;
} names[] = {
    {"main._omp_fn.0", "main._omp_fn.0"},
    {"main.(*Pool).run", "main.(*Pool).run"},
    {"run<std::pair<int, void (*)(int)> >", "run"},
    {"Pool<int>::start(int) const::{lambda(auto:1)#2}::operator()<int>", "Pool::start::{lambda}"},
    {"(anonymous namespace)::start()::$_0::__invoke", "start::{lambda}"},
    {"start::{lambda}::_FUN", "start::{lambda}"},
    {"start::{unnamed}::_FUN", "start::{lambda}"},
    {"start::{unnamed}::run", "start::{unnamed}::run"},
    {"non-virtual thunk to Pool<int>::run()", "Pool::run"},
    {"Job::operator()", "Job::operator()"},
    {"log::Line<char>::operator<< <int>", "log::Line::operator<<"},
    {"Ptr<a::b>::operator->", "Ptr::operator->"},
    {"std::__1::future<int>::get", "std::future::get"},
    {"app::run::{{closure}}", "app::run::{closure}"},
    {"app::run::<fn() -> u8>::{closure#0}", "app::run::{closure}"},
    {"<app::Pool<T> as core::ops::Drop>::drop", "app::Pool::drop"},
    {"app::<impl app::Job for u8>::run", "app::run"},
};

START_TEST(a_name_loses_what_the_compiler_added)
{
    const char *shortened = short_name(names[_i].full);
    ck_assert_str_eq(shortened, names[_i].shortened);
}
END_TEST

static const struct {
    const char *stack, *name;
} primitives[] = {
    {"std::__basic_future<int>::_M_get_result:1 std::future<int>::get:2 work:3",
     "std::future::get"},
    {"std::mutex::lock:1 std::lock_guard<std::mutex>::lock_guard:2 work:3", "std::mutex::lock"},
    {"std::thread::join:1 std::jthread::~jthread:2 std::vector<T>::clear:3",
     "std::jthread::~jthread"},
    {"std::sync::poison::mutex::Mutex<T>::lock:1 work:2", "Mutex::lock"},
    {"std::sys::sync::rwlock::futex::RwLock::read_contended:1", "RwLock::read"},
    {"std::thread::park:1 std::sync::mpsc::Receiver<T>::recv:2 std::sync::mpsc::Iter<T>::next:3",
     "mpsc::Receiver::recv"},
    {"work:1 std::call_once<F>:2 main:3", "futex"},
};

START_TEST(a_wait_is_named_as_it_was_written)
{
    struct finding *finding = sample_thread(sample_process(report_new(), "./server"),
                                            VERDICT_LEAKED, "futex", primitives[_i].stack, "");
    finding->blocked = true;
    const char *wait = finding_wait(finding);
    ck_assert_str_eq(wait, primitives[_i].name);
}
END_TEST

static struct report *sample_buried(void)
{
    struct report *report = report_new();
    sample_thread(sample_process(report, "./server"), VERDICT_OUTLIVED, "read",
                  "@libq.so @libq.so q_pop@libq.so core::work<int>:1 std::__invoke<F>:2 "
                  "@libstdc++.so.6",
                  "@libstdc++.so.6 q_start@libq.so Pool::Pool:3 std::construct_at<T>:4 "
                  "std::make_shared<T>:5 A_b_Test::TestBody:6 testing::Test::Run:7");
    return report;
}

START_TEST(frames_that_are_not_the_users_are_folded)
{
    ck_assert_has(TEXT(sample_buried()),
                  "]:\n...2 frames in libq.so...\nq_pop()\n\t/usr/lib/libq.so+0x4f10\n"
                  "core::work()\n\tserver.c:1\n"
                  "created by Pool::Pool in thread 1, through q_start\n\tserver.c:3\n"
                  "...2 frames in std...\nA_b_Test::TestBody()\n\tserver.c:6\n\n");
    ck_assert_has(TEXT(sample_buried(), .num_callers = 2), "TestBody()");
    ck_assert_has(TEXT(sample_buried(), .verbosity = 1), "\nstd::make_shared<T>()\n");
    ck_assert_has(TEXT(sample_buried(), .debug = 2), "\nstd::__invoke<F>()\n");
    save_report("page", report_html, sample_buried());
    ck_assert_has(read_file("page", NULL), "<summary>2 frames in std</summary>");
}
END_TEST

START_TEST(a_stack_of_plumbing_alone_is_one_frame)
{
    struct report *report = report_new();
    sample_thread(sample_process(report, "./server"), VERDICT_OUTLIVED, "pause",
                  "std::__invoke<F>:1 std::thread::_M_run:2 @libstdc++.so.6", "main:3");
    ck_assert_has(TEXT(report), "]:\nstd::__invoke()\n\tserver.c:1\ncreated by main");
}
END_TEST

START_TEST(a_site_skips_the_frames_between_the_users)
{
    const char *site = site_phrase(finding_site(THREAD(sample_buried(), 0)));
    ck_assert_str_eq(site, "Pool::Pool (server.c:3) in A_b_Test::TestBody (server.c:6)");
}
END_TEST

START_TEST(a_finding_of_many_processes_is_told_once)
{
    struct report *report = report_new();
    for (int i = 0; i < 16; i++) {
        struct process_report *process = sample_process(report, "./server");
        sample_thread(process, VERDICT_OUTLIVED, "read", "common:1", "main:2");
        if (i == 15)
            sample_thread(process, VERDICT_OUTLIVED, "read", "rare:3", "main:4");
    }
    const char *text = TEXT(report);
    ck_assert_uint_eq(g_strv_length(g_strsplit(text, "common()", -1)), 2);
    ck_assert_uint_eq(g_strv_length(g_strsplit(text, "threadleak profile", -1)), 3);
    ck_assert_has(text,
                  "also in: 15 more processes (pids 4121, 4122, 4123, ...), 16 threads in all");
    ck_assert_has(text, "rare()");
    ck_assert_has(text, "17 outlived");
}
END_TEST

START_TEST(a_jvms_growth_goes_by_name)
{
    write_file("Grow.java",
               "class Grow { public static void main(String[] a) throws Exception {\n"
               "  while (!new java.io.File(\"done\").exists()) {\n"
               "    java.util.concurrent.Executors.newFixedThreadPool(1).submit(() -> 1);\n"
               "    Thread.sleep(100); }\n"
               "  System.exit(0); } }\n");
    struct run *run = START(ARGS("java", "Grow.java"), ARGS("--every=0.1"));
    run_await(run, "threads from Java named \"pool-*\" keep growing");
    write_file("done", "");
    run_finish(run);
    expect_text(run, "Thread.print` shows the Java frames");
}
END_TEST

START_TEST(a_stripped_program_is_named_from_minidebuginfo)
{
    struct run *run = RUN(ARGS("sh", "-ec",
                               "objcopy --only-keep-debug \"$0\" mini; strip -g mini; xz mini; "
                               "strip -o bare \"$0\"; "
                               "objcopy --add-section .gnu_debugdata=mini.xz bare program; "
                               "truncate -s 200 mini.xz; "
                               "objcopy --add-section .gnu_debugdata=mini.xz bare damaged",
                               FIXTURE("threads")),
                          .way = NATIVE);
    expect_status(run, 0);
    run = RUN(ARGS("./program", "c11-leaks"));
    expect_text(run, "\nc11_idle()\n");
    run = RUN(ARGS("./damaged", "c11-leaks"));
    expect_status(run, 23);
    expect_no_text(run, "c11_idle");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    tcase_add_loop_test(tests, a_name_loses_what_the_compiler_added, 0, G_N_ELEMENTS(names));
    ADD_ROWS(tests, a_wait_is_named_as_it_was_written, primitives);
    tcase_add_test(tests, frames_that_are_not_the_users_are_folded);
    tcase_add_test(tests, a_stack_of_plumbing_alone_is_one_frame);
    tcase_add_test(tests, a_site_skips_the_frames_between_the_users);
    tcase_add_test(tests, a_finding_of_many_processes_is_told_once);
    tcase_add_test(tests, a_stripped_program_is_named_from_minidebuginfo);
    if (is_installed("java"))
        tcase_add_test(tests, a_jvms_growth_goes_by_name);
    else
        add_skipped(tests, a_jvms_growth_goes_by_name->name, "java");
}
