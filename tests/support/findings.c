#include "support/findings.h"

const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

int summary_count(const struct run *run, const char *key)
{
    int total = 0;
    for (size_t i = 0; i < json_array_size(run->reports); i++) {
        json_t *summary = json_object_get(json_array_get(run->reports, i), "summary");
        json_t *count = json_object_get(summary, key);
        expect(run, json_is_integer(count), "the summary lacks %s", key);
        total += (int)json_integer_value(count);
    }
    return total;
}

static int listed_count(const struct run *run, const char *verdict)
{
    int total = 0;
    for (size_t i = 0; i < json_array_size(run->findings); i++) {
        json_t *finding = json_array_get(run->findings, i);
        size_t threads = json_array_size(json_object_get(finding, "threads"));
        expect(run, json_integer_value(json_object_get(finding, "count")) == (json_int_t)threads,
               "a finding's count differs from its list of threads");
        if (g_str_equal(text_of(finding, "verdict"), verdict) &&
            !json_is_true(json_object_get(finding, "suppressed")))
            total += (int)threads;
    }
    return total;
}

static char *describe(struct counts counts)
{
    return g_strdup_printf("leaked=%d unjoined=%d outlived=%d", counts.leaked, counts.unjoined,
                           counts.outlived);
}

static char *describe_run(const struct run *run, int (*count)(const struct run *, const char *))
{
    return describe(
        (struct counts){count(run, "leaked"), count(run, "unjoined"), count(run, "outlived")});
}

void expect_counts_at(const char *file, int line, const struct run *run, struct counts wanted)
{
    expect_at(file, line, run, run->json, "no JSON report");
    g_autofree char *expected = describe(wanted);
    g_autofree char *summed = describe_run(run, summary_count);
    g_autofree char *listed = describe_run(run, listed_count);
    expect_at(file, line, run, g_str_equal(summed, expected), "%s%s, not %s",
              summary_count(run, "leaked") > wanted.leaked ? "FALSE PROOF: " : "", summed,
              expected);
    expect_at(file, line, run, g_str_equal(listed, summed), "the findings add up to %s, not %s",
              listed, summed);
}

json_t *finding_with(const struct run *run, const char *key, const char *value)
{
    for (size_t i = 0; i < json_array_size(run->findings); i++) {
        json_t *finding = json_array_get(run->findings, i);
        if (g_str_equal(text_of(finding, key), value))
            return finding;
    }
    expect(run, false, "no finding has the %s '%s'", key, value);
    return NULL;
}

bool has_function(const json_t *finding, const char *stack, const char *function)
{
    json_t *frames = json_object_get(finding, stack);
    for (size_t i = 0; i < json_array_size(frames); i++)
        if (g_str_equal(text_of(json_array_get(frames, i), "function"), function))
            return true;
    return false;
}

bool has_line(const json_t *finding, const char *stack, const char *file, int line)
{
    json_t *frames = json_object_get(finding, stack);
    for (size_t i = 0; i < json_array_size(frames); i++) {
        json_t *frame = json_array_get(frames, i);
        g_autofree char *name = g_path_get_basename(text_of(frame, "file"));
        if (g_str_equal(name, file) && json_integer_value(json_object_get(frame, "line")) == line)
            return true;
    }
    return false;
}
