/* Keeps the program's text from being taken for anything else. Every writer goes through here. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum escape {
    ESCAPE_BYTES,    /* invalid UTF-8 becomes \xNN: for formats that quote the rest themselves */
    ESCAPE_CONTROLS, /* so do controls, and characters that hide or reorder text become \uNNNN */
};

/* NULL counts as empty. */
void escape_append(GString *out, const char *text, enum escape level);
char *escape(const char *text, enum escape level);

/* Formats, then escapes the whole result: the layout's own newlines cannot go through here. */
void escape_printf(GString *out, enum escape level, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Appends trusted HTML. Its arguments are escaped as for a terminal, and then as markup.
 * Knows %s, %d, %u and %% only. */
void markup_printf(GString *out, const char *markup, ...) G_GNUC_PRINTF(2, 3);

/* The length in bytes of the first character if it is harmless to show, else 0. */
size_t harmless_length(const char *text);
