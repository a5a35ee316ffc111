/* What the JSON and SARIF writers add to jansson. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* The program's text as a string, or NULL for NULL, which json_pack's "o*" leaves out. */
json_t *json_text(const char *text);

/* NULL for 0, likewise. */
json_t *json_known(json_int_t number);

/* Appends the document and a newline, and releases it. */
void json_finish(GString *out, json_t *document);
