/* The text in the layouts of Go's goroutineleak profile. */
#pragma once

#include "report/report.h"

/* debug=1: each distinct stack once, with its count. */
void go_profile(GString *out, const struct report *report, const struct text_style *style);

/* debug=2: every thread in turn, whatever its verdict. */
void go_dump(GString *out, const struct report *report, const struct text_style *style);
