#include "report/common/json_values.h"

#include "report/common/escape.h"

enum { INDENT = 1, DIGITS = 9 };

json_t *json_text(const char *text)
{
    if (!text)
        return NULL;
    g_autofree char *valid = escape(text, ESCAPE_BYTES);
    return json_string_nocheck(valid);
}

json_t *json_known(json_int_t number)
{
    return number ? json_integer(number) : NULL;
}

static int append_piece(const char *piece, size_t size, void *out)
{
    g_string_append_len(out, piece, (gssize)size);
    return 0;
}

void json_finish(GString *out, json_t *document)
{
    /* In ASCII, the document is harmless on a terminal too. */
    size_t flags = JSON_INDENT(INDENT) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(DIGITS);
    if (json_dump_callback(document, append_piece, out, flags) != 0)
        g_error("out of memory while writing JSON");
    g_string_append_c(out, '\n');
    json_decref(document);
}
