/* Who waits for whom, cut into pieces small enough to draw. A thread waits for at most one other,
 * so each piece is a cycle or a single root cause, with the threads that are stuck behind it. */
#pragma once

#include "report/html/parts.h"

/* Threads of one group that are stuck behind the same thread of the core. */
struct queue {
    const struct finding *first;
    guint threads;
    guint target; /* an index into the core */
    bool direct;  /* they wait for that thread itself */
};

struct knot {
    GPtrArray *core; /* const struct finding: each waits for the next */
    bool cycle;      /* and the last for the first */
    GArray *queues;  /* struct queue, the largest first */
    guint alike;     /* other knots that start in the same group and are as long */
};

/* Owned struct knot, in the order of the section's groups. */
GPtrArray *knots_of(const struct section *section);

/* Whether it waits for a lock whose owner no longer exists. */
bool owner_is_gone(const struct finding *finding);
