/* The one list of options. It feeds the flags, SCOPECHECK_OPTIONS and --help; bash completion and
 * the check of the man page read --help. */
#pragma once

#include "cli/options.h"

enum option_flag {
    OPTION_COMMAND_LINE_ONLY = 1 << 0,
    /* Its value must follow "=". Else `--json ./program input` would overwrite the program. */
    OPTION_OVERWRITES = 1 << 1,
};

struct option_spec {
    const char *name;
    const char *value; /* what --help calls its value; NULL for a switch */
    const char *help;
    /* Returns NULL, or what the value should have been. */
    const char *(*set)(struct options *options, const char *value);
    const char *implied; /* the value when none is given; NULL if one is needed */
    char letter;
    unsigned flags;
    const char *heading; /* of the part of --help that starts here */
};

/* Ends with an entry that has no name. */
extern const struct option_spec option_table[];

void options_describe(GString *out);

/* Calls its `set`. An option without one names the file for the format of its name. */
const char *option_set(struct options *options, const struct option_spec *spec, const char *value);
