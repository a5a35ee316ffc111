#include "scopecheck/target/tracee.h"
#include "target/symbols/demangle.h"
#include "target/symbols/inflated.h"

#define GCC "gcc -O2 -g -D_GNU_SOURCE -pthread stops.c -o tracee -ldl"
#define CLANG "clang -O2 -g -D_GNU_SOURCE -pthread stops.c -o tracee -ldl"
#define SEPARATE                                                    \
    "; objcopy --only-keep-debug tracee tracee.debug; strip tracee" \
    "; objcopy --add-gnu-debuglink=tracee.debug tracee"

struct build {
    const char *needs, *command;
};

static const struct build c_builds[] = {
    {"gcc", GCC},
    {"gcc", GCC " -gdwarf-4"},
    {"gcc", GCC " -gz"},
    {"gcc", GCC "; objcopy --compress-debug-sections=zlib-gnu tracee"},
    {"gcc", GCC " -gz -gsplit-dwarf"},
    {"gcc", GCC " -flto"},
    {"gcc", GCC " -gsplit-dwarf"},
    {"gcc", GCC " -ffunction-sections -Wl,--gc-sections"},
    {"gcc", GCC "; objcopy -R .debug_aranges tracee"},
    {"gcc", "mkdir out; cd out; gcc -O2 -g -D_GNU_SOURCE -pthread ../stops.c -o ../tracee -ldl"},
    {"gcc", GCC SEPARATE},
    {"gcc", GCC " -Wl,--build-id=none" SEPARATE "; mkdir .debug; mv tracee.debug .debug"},
    {"dwz", GCC "; cp tracee twin; dwz -m common.debug -r tracee twin" SEPARATE},
    {"dwz", GCC "; cp tracee twin; dwz -m common.debug -r tracee twin; for f in tracee common.debug"
                "; do objcopy --compress-debug-sections $f; done" SEPARATE},
    {"clang", CLANG},
    {"clang", CLANG " -gsplit-dwarf"},
};

static void expect_place(const struct stack *stack, const char *function, const char *mark)
{
    g_autofree char *source = g_canonicalize_filename("stops.c", NULL);
    ck_assert_pstr_eq(frame_named(stack, function)->file, source);
    ck_assert_int_eq(frame_named(stack, function)->line, line_marked(source, mark));
}

START_TEST(names_functions_lines_and_inlined_calls)
{
    shell("%s", c_builds[_i].command);
    struct tracee tracee = tracee_start("./tracee plain");
    const struct stack *stack = tracee_stack(&tracee);
    ck_assert_str_eq(spell_stack(stack), "stop < [folded] < outer < main < _start");
    expect_place(stack, "stop", "RAISE");
    expect_place(stack, "folded", "STOP");
    expect_place(stack, "outer", "FOLDED");
    expect_place(stack, "main", "OUTER");
    ck_assert_ptr_null(frame_named(stack, "raise")->file);
    ck_assert_ptr_eq(tracee_stack(&tracee), stack);

    ck_assert(symbols_has_function(tracee.modules, "outer"));
    ck_assert(symbols_has_function(tracee.modules, "folded"));
    ck_assert(symbols_has_function(tracee.modules, "pthread_create"));
    ck_assert(!symbols_has_function(tracee.modules, "fold"));
    ck_assert(!symbols_has_function(tracee.modules, "table"));
}
END_TEST

static const struct build cxx_builds[] = {
    {"g++", "g++ -O2 -g names.cc -o tracee"},
    {"g++", "g++ -O0 -g names.cc -o tracee"},
    {"g++", "g++ -O2 -g -flto names.cc -o tracee"},
    {"clang++", "clang++ -O2 -g names.cc -o tracee"},
};

START_TEST(qualifies_cxx_names)
{
    shell("%s", cxx_builds[_i].command);
    struct tracee tracee = tracee_start("./tracee");
    const char *stack = spell_stack(tracee_stack(&tracee));
    /* Each compiler has its own word for a lambda. */
    ck_assert_msg(g_pattern_match_simple("[shop::Queue<int>::wait] < "
                                         "[shop::(anonymous namespace)::Clerk::serve] < "
                                         "shop::open*::operator() < shop::open < shop::run < "
                                         "main < _start",
                                         stack),
                  "%s", stack);
    ck_assert(symbols_has_function(tracee.modules, "shop::(anonymous namespace)::Clerk::serve"));
    ck_assert(symbols_has_function(tracee.modules, "shop::Queue<int>::wait"));
    ck_assert(!symbols_has_function(tracee.modules, "serve"));
}
END_TEST

START_TEST(names_inlined_rust_calls)
{
    shell("rustc -O -g names.rs -o tracee");
    struct tracee tracee = tracee_start("./tracee");
    const char *stack = spell_stack(tracee_stack(&tracee));
    ck_assert_msg(
        g_pattern_match_simple(
            "[*names::shop::Queue*::wait] < names::shop::open < names::main < * < _start", stack),
        "%s", stack);
}
END_TEST

START_TEST(uses_the_symbol_table_without_dwarf)
{
    tracee_build("-g0");
    struct tracee tracee = tracee_start("./tracee plain");
    ck_assert_str_eq(spell_stack(tracee_stack(&tracee)), "stop < outer < main < _start");
}
END_TEST

START_TEST(a_stripped_program_gets_offsets_that_addr2line_takes)
{
    shell(GCC " -Wl,--build-id=0x0123abcd; cp tracee full; strip tracee");
    struct tracee tracee = tracee_start("./tracee plain");
    const struct stack *stack = tracee_stack(&tracee);
    ck_assert_str_eq(spell_stack(stack), "? < ? < ? < ?");
    const struct frame *frame = frame_named(stack, "raise") + 1;
    ck_assert(g_str_has_suffix(frame->module, "/tracee"));
    ck_assert_str_eq(frame->build_id, "0123abcd");
    shell("addr2line -e full %lx | grep stops.c:%d", frame->offset,
          line_marked("stops.c", "RAISE"));
}
END_TEST

START_TEST(ignores_another_builds_debug_file)
{
    shell(GCC " -Wl,--build-id=%s" SEPARATE, _i ? "none" : "sha1");
    shell("gcc -g -D_GNU_SOURCE -pthread stops.c -o tracee.debug -ldl");
    struct tracee tracee = tracee_start("./tracee plain");
    ck_assert_str_eq(spell_stack(tracee_stack(&tracee)), "? < ? < ? < ?");
}
END_TEST

START_TEST(two_modules_share_a_compressed_debug_file)
{
    shell("gcc -g -gz -shared -fPIC plugin.c -o one.so; objcopy --only-keep-debug one.so debug;"
          "strip one.so; objcopy --add-gnu-debuglink=debug one.so; cp one.so two.so");
    tracee_build("");
    for (int i = 0; i < 2; i++) {
        struct tracee tracee =
            tracee_start(i ? "./tracee plugin ./two.so" : "./tracee plugin ./one.so");
        ck_assert_int_eq(frame_named(tracee_stack(&tracee), "plugin_call")->line,
                         line_marked("plugin.c", "CALL"));
    }
}
END_TEST

static GBytes *debug_info_of(Elf *elf)
{
    GElf_Shdr header;
    const Elf_Data *data = elf_rawdata(file_find_section(elf, ".debug_info", &header), NULL);
    ck_assert_ptr_nonnull(data);
    return g_bytes_new_static(data->d_buf, data->d_size);
}

/* libdw makes up for a copy that fails, so no name would show that. */
START_TEST(inflates_debug_sections_unless_they_are_damaged)
{
    shell("gcc -g -shared -fPIC plugin.c -o plain; objcopy --compress-debug-sections plain packed");
    Elf *plain = file_elf(file_map("plain")), *packed = file_elf(file_map("packed"));
    ck_assert_ptr_null(inflated_new(plain).elf);
    struct inflated copy = inflated_new(packed);
    ck_assert(g_bytes_equal(debug_info_of(copy.elf), debug_info_of(plain)));
    inflated_clear(&copy);

    size_t size;
    uint8_t *bytes = (uint8_t *)g_bytes_get_data(debug_info_of(packed), &size);
    const size_t length = offsetof(Elf64_Chdr, ch_size);
    const size_t places[] = {length, length + 7, size / 2, size - 1};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        bytes[places[i]] ^= 0xff;
        ck_assert_ptr_null(inflated_new(packed).elf);
        bytes[places[i]] ^= 0xff;
    }
}
END_TEST

START_TEST(ignores_the_lines_of_discarded_code)
{
    shell("{ echo 'volatile int w; void unused(void) {'; seq -f 'w += %%g;' 2000; echo '}'; } "
          ">>stops.c");
    tracee_build(_i ? "-ffunction-sections -Wl,--gc-sections -gz"
                    : "-ffunction-sections -Wl,--gc-sections");
    struct tracee tracee = tracee_start("./tracee plain");
    uint64_t pc = frame_named(tracee_stack(&tracee), "main")->offset +
                  tracee_module(tracee.modules, "tracee")->bias;
    struct call call = {.pc = unwind_function_start(tracee.unwinder, pc)};
    for (; call.pc <= pc; call.pc++)
        ck_assert_int_le(symbols_stack(tracee.modules, &call, 1, false)->frames[0].line,
                         line_marked("stops.c", "OUTER") + 2);
}
END_TEST

START_TEST(names_variables)
{
    tracee_build("-rdynamic");
    struct tracee tracee = tracee_start("./tracee plain");
    const struct module *program = tracee_module(tracee.modules, "tracee");
    uint64_t table = module_lookup(program, "table");
    ck_assert_pstr_eq(symbols_variable(tracee.modules, table), "table");
    ck_assert_pstr_eq(symbols_variable(tracee.modules, table + 0x40), "table+0x40");
    ck_assert_pstr_eq(symbols_variable(tracee.modules, module_lookup(program, "main")), NULL);
    ck_assert_pstr_eq(symbols_variable(tracee.modules, 0x40), NULL);
}
END_TEST

static const char *const spellings[][2] = {
    {"worker", "worker"},
    {"worker.part.0.cold", "worker"},
    {"lock.3", "lock"},
    {"stdout@GLIBC_2.2.5", "stdout"},
    {"main._omp_fn.0", "main._omp_fn.0"},
    {"runtime.partition", "runtime.partition"},
    {"_ZN4shop3runB2v2EPKc.cold", "shop::run"},
    {"_ZN4shop3getIiEET_v", "shop::get<int>"},
    {"_ZN5names4shop4open17h0123456789abcdefE", "names::shop::open"},
    {"_ZN5names4shop4open17h0123456789abcdefE.llvm.123", "names::shop::open"},
    {"_RNvNtCs1234_5names4shop4open", "names::shop::open"},
    {"_Z", "_Z"},
};

START_TEST(spells_symbols_as_the_source_does)
{
    g_autofree char *name = demangle_symbol(spellings[_i][0]);
    ck_assert_str_eq(name, spellings[_i][1]);
}
END_TEST

static void add_builds(TCase *tests, const TTest *test, const struct build *builds, int count)
{
    for (int i = 0; i < count; i++)
        if (have_program(builds[i].needs))
            tcase_add_loop_test(tests, test, i, i + 1);
}

void add_tests(TCase *tests)
{
    tracee_add_fixtures(tests);
    add_builds(tests, names_functions_lines_and_inlined_calls, c_builds, G_N_ELEMENTS(c_builds));
    add_builds(tests, qualifies_cxx_names, cxx_builds, G_N_ELEMENTS(cxx_builds));
    if (have_program("rustc"))
        tcase_add_test(tests, names_inlined_rust_calls);
    tcase_add_test(tests, uses_the_symbol_table_without_dwarf);
    tcase_add_test(tests, a_stripped_program_gets_offsets_that_addr2line_takes);
    tcase_add_loop_test(tests, ignores_another_builds_debug_file, 0, 2);
    tcase_add_test(tests, two_modules_share_a_compressed_debug_file);
    tcase_add_test(tests, inflates_debug_sections_unless_they_are_damaged);
    tcase_add_loop_test(tests, ignores_the_lines_of_discarded_code, 0, 2);
    tcase_add_test(tests, names_variables);
    tcase_add_loop_test(tests, spells_symbols_as_the_source_does, 0, G_N_ELEMENTS(spellings));
}
