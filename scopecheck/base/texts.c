#include "base/texts.h"

enum { BLOCK_SIZE = 1024 };

struct texts {
    GStringChunk *chunk;
};

struct texts *texts_new(void)
{
    struct texts *texts = g_rc_box_new(struct texts);
    texts->chunk = g_string_chunk_new(BLOCK_SIZE);
    return texts;
}

struct texts *texts_ref(struct texts *texts)
{
    return g_rc_box_acquire(texts);
}

static void clear_texts(void *texts)
{
    g_string_chunk_free(((struct texts *)texts)->chunk);
}

void texts_unref(struct texts *texts)
{
    if (texts)
        g_rc_box_release_full(texts, clear_texts);
}

const char *texts_add(struct texts *texts, const char *text)
{
    return text ? g_string_chunk_insert_const(texts->chunk, text) : NULL;
}

const char *texts_printf(struct texts *texts, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return texts_add(texts, text);
}
