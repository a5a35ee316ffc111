/* Rules that excuse threads: the user's suppressions and the built-in background rules. */
#pragma once

#include "analysis/findings/findings.h"

struct suppressions;

struct suppressions *suppressions_new(void);
void suppressions_free(struct suppressions *suppressions);

/* Adds the rules in a file's contents. An error names `file` and the line. */
bool suppressions_parse(struct suppressions *suppressions, const char *file, const char *text,
                        size_t size, GError **error);

/* Turns a runtime's idle threads into background, and marks the findings that a rule suppresses. */
void suppressions_apply(struct suppressions *suppressions, struct process_report *process);

/* Appends a line for each suppression that matched, with its count. */
void suppressions_describe_hits(const struct suppressions *suppressions, GString *out);
