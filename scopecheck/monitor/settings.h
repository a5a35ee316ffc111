/* What the user has asked of a session, apart from where its reports go. */
#pragma once

#include "report/report.h"

enum on_hang { ON_HANG_DEFAULT, ON_HANG_KILL, ON_HANG_REPORT };

/* Half a second at the end of a region, and none at exit. */
#define GRACE_DEFAULT (-1)

enum {
    STATUS_FINDINGS = 23,
    STATUS_TIMEOUT = 124,
    STATUS_UNCHECKED = 125,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
};

/* How many checks must each find a new peak. A pool that fills, or a burst of work, needs fewer. */
enum { GROWTH_RISES = 3 };

struct settings {
    GPtrArray *scopes; /* function names */
    char *sysroot;     /* where the files that a core names are; or NULL */
    bool trace_children;
    bool keeps_baseline;
    double timeout, every; /* seconds; 0 for none */
    double grace;          /* seconds, or GRACE_DEFAULT */
    enum on_hang on_hang;

    unsigned fail_on; /* one bit a verdict */
    bool fail_on_unchecked, fail_on_growth;
    int error_exitcode;
    bool error_exitcode_set, abort_on_error;

    struct text_style style; /* its `color` is settled when the text is written */
};
