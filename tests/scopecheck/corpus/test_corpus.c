/* Every program in corpus/, and its clean twin, gets exactly the verdicts on its first line. */
#include "support/findings.h"

#include <glob.h>
#include <unistd.h>

#define CORPUS "tests/scopecheck/corpus/"

static const struct setting {
    const char *name, *build;
    enum way way;
    bool unprivileged;
} settings[] = {
    {"-O2, launcher", "O2", LAUNCHER, false},
    {"-O2, preload", "O2", PRELOAD, false},
    {"-O0, launcher", "O0", LAUNCHER, false},
    {"-O0, preload", "O0", PRELOAD, false},
    {"-O2, launcher, unprivileged", "O2", LAUNCHER, true},
    {"-O2, preload, unprivileged", "O2", PRELOAD, true},
    {"clang, launcher", "clang", LAUNCHER, false},
};
enum { SETTINGS = G_N_ELEMENTS(settings) };

static glob_t sources;

/* Such as "patterns/abba_global.c". */
static const char *short_name(const char *source)
{
    return source + strlen(TOP_SRCDIR "/" CORPUS);
}

static bool is_python(const char *source)
{
    return g_str_has_suffix(source, ".py");
}

static const char *built_file(const char *source, const char *build, bool fixed, const char *suffix)
{
    g_autofree char *path = g_strdup_printf(BUILT(CORPUS "built/%s/%s%s%s"), short_name(source),
                                            build, fixed ? "-fixed" : "", suffix);
    return g_intern_string(path);
}

static struct run *run_program(const char *source, const struct setting *setting, bool clean)
{
    bool trap = g_str_has_prefix(short_name(source), "traps/");
    const char *program = built_file(source, setting->build, clean && !trap, "");
    const char *plugin = built_file(source, setting->build, clean && !trap, ".so");
    const char *argv[4] = {0};
    if (is_python(source)) {
        /* A PATH of our own could lead into a home folder that is closed to other users. */
        argv[0] = setting->unprivileged ? "/usr/bin/python3" : "python3";
        argv[1] = share_with_nobody(source);
        argv[2] = clean ? "fixed" : NULL;
    } else {
        argv[0] = setting->unprivileged ? share_with_nobody(program) : program;
        if (access(plugin, F_OK) == 0)
            argv[1] = setting->unprivileged ? share_with_nobody(plugin) : plugin;
        else if (clean && trap)
            argv[1] = "wake";
    }
    return RUN(argv, .way = setting->way, .unprivileged = setting->unprivileged);
}

static int expected(const char *first_line, const char *key)
{
    const char *at = strstr(first_line, key);
    ck_assert_msg(at, "the first line lacks %s", key);
    return (int)strtol(at + strlen(key), NULL, 10);
}

static void expect_creation_line(const struct run *run, const char *source, int line)
{
    const char *file = strrchr(source, '/') + 1;
    bool found = false;
    for (size_t i = 0; i < json_array_size(run->findings); i++)
        found |= has_line(json_array_get(run->findings, i), "created", file, line);
    expect(run, found, "no creation stack has %s:%d", file, line);
}

START_TEST(corpus)
{
    const char *source = sources.gl_pathv[_i / SETTINGS];
    const struct setting *setting = &settings[_i % SETTINGS];
    g_autofree char *text = read_file(source, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    struct run *run = run_program(source, setting, false);
    expect_counts(run, .leaked = expected(lines[0], "leaked="),
                  .unjoined = expected(lines[0], "unjoined="),
                  .outlived = expected(lines[0], "outlived="));
    expect_status(run, 23);
    expect_text(run, "SUMMARY: scopecheck: ");
    for (int i = 0; lines[i] && !is_python(source); i++)
        if (strstr(lines[i], "created-here"))
            expect_creation_line(run, source, i + 1);

    struct run *twin = run_program(source, setting, true);
    expect_clean(twin);
}
END_TEST

static bool applies(const char *source, const struct setting *setting)
{
    if (setting->unprivileged && geteuid() != 0)
        return false;
    if (is_python(source))
        return g_str_equal(setting->build, "O2");
    return !g_str_has_suffix(source, ".rs") || !g_str_equal(setting->build, "clang");
}

static const char *missing_tool(const char *source, const struct setting *setting)
{
    const char *tool = NULL;
    if (is_python(source))
        tool = setting->unprivileged ? "/usr/bin/python3" : "python3";
    else if (g_str_has_suffix(source, ".rs"))
        tool = "rustc";
    else if (g_str_equal(setting->build, "clang"))
        tool = "clang";
    return tool && !is_installed(tool) ? tool : NULL;
}

void add_tests(TCase *tests)
{
    use_scratch_folders(tests);
    if (glob(TOP_SRCDIR "/" CORPUS "{patterns,field,traps}/*.*[!~]", GLOB_BRACE, NULL, &sources))
        g_error("the corpus is missing");
    for (int row = 0; row < (int)sources.gl_pathc * SETTINGS; row++) {
        const char *source = sources.gl_pathv[row / SETTINGS];
        const struct setting *setting = &settings[row % SETTINGS];
        if (!applies(source, setting))
            continue;
        g_autofree char *name = g_strdup_printf("%s, %s", short_name(source), setting->name);
        const char *missing = missing_tool(source, setting);
        if (missing)
            add_skipped(tests, name, missing);
        else
            add_row(tests, corpus, row, "%s", name);
    }
}
