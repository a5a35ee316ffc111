/* Strings that die together. Within one set, equal strings are the same pointer. */
#pragma once

#include <glib.h>

struct texts;

struct texts *texts_new(void);
struct texts *texts_ref(struct texts *texts);
void texts_unref(struct texts *texts);

/* Copies `text`. NULL stays NULL. */
const char *texts_add(struct texts *texts, const char *text);
const char *texts_printf(struct texts *texts, const char *format, ...) G_GNUC_PRINTF(2, 3);
