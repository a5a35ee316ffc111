/* Made-up findings for the writers' tests. They last as long as the test's process. */
#pragma once

#include "report/report.h"
#include "support/run.h"

#include <string.h>

/* Markup, an escape sequence, a bidi override, a newline and a byte that is not UTF-8. */
#define HOSTILE "<img src=x>'\"&\033[2J\xe2\x80\xae\n\xff"
#define HOSTILE_SHOWN "<img src=x>'\"&\\x1b[2J\\u202e\\x0a\\xff"

#define ck_assert_has(text, part) \
    ck_assert_msg(strstr(text, part), "'%s' is not in: %.2000s", part, text)
#define ck_assert_lacks(text, part) \
    ck_assert_msg(!strstr(text, part), "'%s' is in: %.2000s", part, text)

/* Frames, innermost first, with spaces between. "work:28" is in server.c in the working directory;
 * "work@libfoo.so" and "@libfoo.so" are in a system library without debug information. */
const struct stack *sample_stack(const char *frames);

/* Adds a process, with ids from 4120 up. */
struct process_report *sample_process(struct report *report, const char *program);

/* Adds a thread that thread 1 started, with numbers from 2 up. */
struct finding *sample_thread(struct process_report *process, enum verdict verdict,
                              const char *wait, const char *stack, const char *created);

/* Two leaked threads and one that outlived the process. */
struct report *sample_server(void);

/* HOSTILE in every string that a program can choose. */
struct report *sample_hostile(void);

/* Over 10,000 threads from 1,000 sites: long cycles, chains, deep scopes and growth. */
struct report *sample_crowd(void);

#define FIRST_PROCESS(report) ((struct process_report *)(report)->processes->pdata[0])
#define THREAD(report, index) ((struct finding *)FIRST_PROCESS(report)->findings->pdata[index])

char *text_report(const struct report *report, struct text_style style);
#define TEXT(report, ...) text_report(report, (struct text_style){.color = false, __VA_ARGS__})

typedef void writer(GString *out, const struct report *report);
void save_report(const char *path, writer *write, const struct report *report);
json_t *parsed_report(writer *write, const struct report *report);

/* The value at a path such as "processes/0/pid"; NULL if there is none. */
json_t *json_at(json_t *root, const char *path);
#define ck_assert_json_text(root, path, text) \
    ck_assert_pstr_eq(json_string_value(json_at(root, path)), text)
#define ck_assert_json_int(root, path, number) \
    ck_assert_int_eq(json_integer_value(json_at(root, path)), number)
