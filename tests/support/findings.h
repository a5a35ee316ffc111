/* Questions about the JSON reports of a finished run. */
#pragma once

#include "support/run.h"

struct counts {
    int leaked, unjoined, outlived;
};

/* One key of "summary", summed over the run's reports. */
int summary_count(const struct run *run, const char *key);

/* The findings must add up to the same counts as the summary. */
#define expect_counts(run, ...) \
    expect_counts_at(__FILE__, __LINE__, run, (struct counts){__VA_ARGS__})
void expect_counts_at(const char *file, int line, const struct run *run, struct counts wanted);

/* Status 0, nothing on stderr, and no findings. */
#define expect_clean(run)      \
    do {                       \
        expect_counts(run, 0); \
        expect_status(run, 0); \
        expect_silence(run);   \
    } while (0)

/* The string under `key`, or "". */
const char *text_of(const json_t *object, const char *key);

/* The first finding that has `value` under `key`; fails the test if there is none. */
json_t *finding_with(const struct run *run, const char *key, const char *value);

/* Whether a finding's "stack" or "created" has such a frame. `file` has no folder. */
bool has_function(const json_t *finding, const char *stack, const char *function);
bool has_line(const json_t *finding, const char *stack, const char *file, int line);
