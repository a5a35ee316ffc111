/* A thread is not called leaked while the way to wake it is kept in an ordinary disguise. */
#include "support/findings.h"

static const struct {
    const char *name;
    int leaked, outlived;
} hidden[] = {
    {"one-byte-before", 0, 1}, {"one-word-before", 0, 1},     {"left-frame", 0, 2},
    {"forgotten-frame", 1, 1}, {"saved-frame-pointer", 0, 1}, {"signalled-by-id", 0, 1},
    {"split-pointer", 0, 2},   {"chance-sum", 1, 1},
};

START_TEST(it_is_seen_through)
{
    struct run *run = RUN(ARGS(FIXTURE("hidden"), hidden[_i].name));
    expect_counts(run, .leaked = hidden[_i].leaked, .outlived = hidden[_i].outlived);
    expect_no_text(run, "proofs were limited");
}
END_TEST

static const struct {
    const char *name;
    int leaked, outlived;
} loops[] = {{"upwards", 0, 2}, {"downwards", 0, 2}, {"ended", 1, 1}};

START_TEST(a_loop_keeps_its_array_through_the_last_round)
{
    struct run *run = RUN(ARGS(FIXTURE("stepped"), loops[_i].name));
    expect_counts(run, .leaked = loops[_i].leaked, .outlived = loops[_i].outlived);
    expect_no_text(run, "proofs were limited");
}
END_TEST

enum { WORKERS = 8 }; /* several, since a stale copy of a handle would hide a false proof */

static const struct {
    const char *name, *program, *option, *script;
} scripts[] = {
    {"Python", "python3", "-c",
     "import ctypes, sys\n"
     "library = ctypes.CDLL(sys.argv[1])\n"
     "library.open_worker.restype = ctypes.c_void_p\n"
     "handles = [library.open_worker() for _ in range(8)]\n"
     "library.deadlock()\n"},
    {"Ruby", "ruby", "-e",
     "require 'fiddle'\n"
     "library = Fiddle.dlopen(ARGV[0])\n"
     "open_worker = Fiddle::Function.new(library['open_worker'], [], Fiddle::TYPE_UINTPTR_T)\n"
     "$handles = Array.new(8) { open_worker.call }\n"
     "Fiddle::Function.new(library['deadlock'], [], Fiddle::TYPE_VOID).call\n"},
};

START_TEST(a_language_keeps_handles_as_numbers)
{
    struct run *run = RUN(
        ARGS(scripts[_i].program, scripts[_i].option, scripts[_i].script, FIXTURE("handles.so")));
    expect_counts(run, .leaked = 2, .outlived = WORKERS);
    finding_with(run, "reason", "cycle");
    expect_text(run, "can keep a pointer as a number");
}
END_TEST

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    ADD_ROWS(tests, it_is_seen_through, hidden);
    ADD_ROWS(tests, a_loop_keeps_its_array_through_the_last_round, loops);
    for (int row = 0; row < (int)G_N_ELEMENTS(scripts); row++)
        if (is_installed(scripts[row].program))
            add_row(tests, a_language_keeps_handles_as_numbers, row, "%s", scripts[row].name);
        else
            add_skipped(tests, scripts[row].name, scripts[row].program);
}
