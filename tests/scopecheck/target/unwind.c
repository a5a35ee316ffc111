#include "scopecheck/target/subject.h"

#include <sys/ptrace.h>

static const char plain_stack[] = "stop < [folded] < outer < main < _start";

static struct subject start(const char *mode)
{
    subject_build("");
    g_autofree char *command = g_strconcat("./subject ", mode, NULL);
    return subject_start(command);
}

static const char *const links[] = {"",
                                    "-O0",
                                    "-no-pie -fno-pie",
                                    "-Wl,-z,noseparate-code",
                                    "-Wl,-z,max-page-size=0x200000",
                                    "-fuse-ld=lld"};

START_TEST(reaches_the_entry_point_however_linked)
{
    subject_build(links[_i]);
    struct subject subject = subject_start("./subject plain");
    ck_assert_str_eq(spell_stack(subject_stack(&subject)), plain_stack);
}
END_TEST

START_TEST(crosses_a_signal_frame_on_another_stack)
{
    struct subject subject = start("signal");
    ck_assert_str_eq(spell_stack(subject_stack(&subject)),
                     "stop < on_signal < faults < run_signal < main < _start");
}
END_TEST

START_TEST(crosses_generated_code_but_calls_it_a_guess)
{
    struct subject subject = start("generated");
    ck_assert_str_eq(spell_stack(subject_stack(&subject)),
                     "stop < ? < run_generated < main < _start ...");
}
END_TEST

START_TEST(a_coroutine_is_not_a_whole_thread)
{
    struct subject subject = start("coroutine");
    ck_assert_str_eq(spell_stack(subject_stack(&subject)), "stop < coroutine ...");
}
END_TEST

START_TEST(gives_up_on_an_endless_expression)
{
    struct subject subject = start("endless");
    ck_assert_str_eq(spell_stack(subject_stack(&subject)), "run_endless_table ...");
}
END_TEST

START_TEST(a_deep_stack_is_cut)
{
    struct subject subject = start("deep");
    struct trace trace = subject_trace(&subject);
    ck_assert_uint_eq(trace.count, UNWIND_MAX_FRAMES);
    ck_assert(!trace.complete);
}
END_TEST

/* Prologues, the PLT, lazy binding and the vDSO. */
START_TEST(is_complete_at_every_instruction)
{
    subject_build("-Wl,-z,lazy");
    struct subject subject = subject_start("./subject clock");
    const struct module *module = NULL;
    for (int steps = 0; !module || strcmp(module->path, "[vdso]") != 0; steps++) {
        ck_assert_int_lt(steps, 100000);
        subject_resume(&subject, PTRACE_SINGLESTEP);
        const char *stack = spell_stack(subject_stack(&subject));
        ck_assert_msg(g_str_has_suffix(stack, "run_clock < main < _start"), "%s", stack);
        module = modules_at(subject.modules, subject.thread.registers.value[CPU_PC]);
    }
}
END_TEST

START_TEST(crosses_an_unloaded_library)
{
    shell("gcc -O2 -g -shared -fPIC plugin.c -o plugin.so");
    struct subject subject = start("plugin ./plugin.so");
    ck_assert(!subject_module(subject.modules, "plugin.so")->unloaded);
    subject_resume(&subject, PTRACE_CONT);
    ck_assert(subject_module(subject.modules, "plugin.so")->unloaded);
    ck_assert_str_eq(spell_stack(subject_stack(&subject)),
                     "stop < stop_around_unloading < plugin_call < run_plugin < main < _start");
}
END_TEST

START_TEST(a_copy_gives_the_same_calls_and_is_never_overrun)
{
    struct subject subject = start("plain");
    struct trace live = subject_trace(&subject);
    struct registers registers;
    ck_assert(unwind_registers(subject.unwinder, &subject.thread.registers, 1, &registers));
    uint64_t sp = registers.value[CPU_SP];
    ck_assert_uint_eq(sp, live.calls[1].sp);
    size_t whole = live.calls[live.count - 1].sp - sp;
    g_autofree void *bytes = g_malloc(whole);
    ck_assert_uint_eq(memory_read(subject.memory, sp, bytes, whole), whole);

    for (size_t size = 0; size <= whole; size++) {
        struct trace copy = unwind_copy(subject.unwinder, &registers, bytes, size);
        ck_assert_int_eq(copy.complete, size == whole);
        ck_assert_mem_eq(copy.calls, live.calls + 1, copy.count * sizeof *copy.calls);
        ck_assert_uint_le(copy.calls[copy.count - 1].sp, sp + size);
        g_free(copy.calls);
    }
}
END_TEST

START_TEST(stops_at_a_register_that_is_not_known)
{
    subject_build("-O0");
    struct subject subject = subject_start("./subject plain");
    struct registers registers;
    size_t in_stop = frame_named(subject_stack(&subject), "stop") - subject_stack(&subject)->frames;
    ck_assert(unwind_registers(subject.unwinder, &subject.thread.registers, in_stop, &registers));
    ck_assert_uint_eq(registers.known, CPU_CALLEE_SAVED | 1 << CPU_SP | 1 << CPU_PC);
    ck_assert(unwind_thread(subject.unwinder, &registers).complete);

    registers.known &= ~(1 << CPU_BP);
    struct trace trace = unwind_thread(subject.unwinder, &registers);
    ck_assert_uint_eq(trace.count, 1);
    ck_assert(!trace.complete);
}
END_TEST

START_TEST(a_zero_return_address_is_not_the_end)
{
    struct subject subject = start("plain");
    struct registers registers = subject.thread.registers;
    uint8_t zeros[512] = {0};
    registers.value[CPU_PC]++;
    struct trace trace = unwind_copy(subject.unwinder, &registers, zeros, sizeof zeros);
    ck_assert_uint_eq(trace.count, 1);
    ck_assert(!trace.complete);
}
END_TEST

START_TEST(finds_where_a_function_starts)
{
    struct subject subject = start("plain");
    uint64_t start = module_lookup(subject_module(subject.modules, "libc.so.6"), "pthread_create");
    ck_assert_uint_eq(unwind_function_start(subject.unwinder, start + 40), start);
    ck_assert_uint_eq(unwind_function_start(subject.unwinder, 40), 0);
}
END_TEST

void add_tests(TCase *tests)
{
    subject_add_fixtures(tests);
    tcase_add_loop_test(tests, reaches_the_entry_point_however_linked, 0,
                        G_N_ELEMENTS(links) - !have_program("ld.lld"));
    tcase_add_test(tests, crosses_a_signal_frame_on_another_stack);
    tcase_add_test(tests, crosses_generated_code_but_calls_it_a_guess);
    tcase_add_test(tests, a_coroutine_is_not_a_whole_thread);
    tcase_add_test(tests, gives_up_on_an_endless_expression);
    tcase_add_test(tests, a_deep_stack_is_cut);
    tcase_add_test(tests, is_complete_at_every_instruction);
    tcase_add_test(tests, crosses_an_unloaded_library);
    tcase_add_test(tests, a_copy_gives_the_same_calls_and_is_never_overrun);
    tcase_add_test(tests, stops_at_a_register_that_is_not_known);
    tcase_add_test(tests, a_zero_return_address_is_not_the_end);
    tcase_add_test(tests, finds_where_a_function_starts);
}
