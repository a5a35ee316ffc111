/* The one table of the formats that a report is saved in. The text is apart, as it has a style. */
#pragma once

#include "abi/scopecheck.h"
#include "report/report.h"

enum format { FORMAT_JSON, FORMAT_PPROF, FORMAT_SARIF, FORMAT_HTML, FORMATS };

extern const struct format_entry {
    const char *name;                /* of its option */
    enum scopecheck_format api_name; /* in scopecheck.h */
    void (*write)(GString *out, const struct report *report);
} formats[FORMATS];

/* These return FORMATS if there is no such format. */
enum format format_named(const char *name);
enum format format_for_api(enum scopecheck_format api_name);
