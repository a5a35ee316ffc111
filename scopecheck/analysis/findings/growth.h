/* Counts threads by creation site, check after check, and tells which sites keep growing. Its size
 * is bounded however long it runs. */
#pragma once

#include "analysis/findings/findings.h"

enum { CENSUS_MAX_MOMENTS = 1024, CENSUS_MAX_ENTRIES = 1 << 16, CENSUS_MAX_EMPTY_SITES = 64 };

struct growth {
    pid_t pid;
    const struct stack *site; /* until the census's next moment */
    size_t from, to;          /* threads */
    double seconds;           /* that this took */
};

struct census;

/* Fills `entries`, a report's census: always the latest moment, and ever fewer of the earlier. */
struct census *census_new(GArray *entries);
void census_free(struct census *census);

/* One moment: begin, count each process, and end. */
void census_begin(struct census *census, double seconds);
void census_count(struct census *census, const struct process_report *process);

/* Returns a struct growth for each site that has begun to grow, or has grown by a quarter since it
 * was last returned. */
GArray *census_end(struct census *census);

/* A struct growth for each site that has neither shrunk nor levelled off, the largest first. */
GArray *census_growing(const struct census *census);
