/* One line of work, done by us and by our peers. README.md describes the files that define rows. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum state { STATE_MEASURED, STATE_MISSING, STATE_HUNG, STATE_FAILED, STATE_OTHER_WORK };

struct contender {
    char *name;
    GStrv words;
    double target; /* the highest figure for us, or the highest ratio to a peer; 0 for none */
    enum state state;
    GArray *figures; /* double, one a round */
};

struct row {
    char *name, *unit;
    int rounds, timeout;
    bool wall_clock, same_work;
    GPtrArray *contenders; /* ours first */
    char *checksum;
};

/* Appends the rows of the file whose names match `glob`. */
bool rows_load(GPtrArray *rows, const char *path, const char *glob, GError **error);

/* Fills in the contenders' states and figures. */
void row_measure(struct row *row);
