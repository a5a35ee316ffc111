#include "report/common/escape.h"

#include <string.h>

enum { ZERO_WIDTH_NON_JOINER = 0x200c, ZERO_WIDTH_JOINER = 0x200d, LAST_SHORT_CHARACTER = 0xffff };

static bool is_harmless(gunichar character)
{
    switch (g_unichar_type(character)) {
    case G_UNICODE_CONTROL:
    case G_UNICODE_LINE_SEPARATOR:
    case G_UNICODE_PARAGRAPH_SEPARATOR:
        return false;
    case G_UNICODE_FORMAT:
        /* Persian and emoji are spelled with these two. */
        return character == ZERO_WIDTH_NON_JOINER || character == ZERO_WIDTH_JOINER;
    default:
        return true;
    }
}

size_t harmless_length(const char *text)
{
    if (g_ascii_isprint(*text))
        return 1;
    gunichar character = g_utf8_get_char_validated(text, -1);
    if (!g_unichar_validate(character) || !is_harmless(character))
        return 0;
    return (size_t)(g_utf8_next_char(text) - text);
}

/* Appends the first character, which is not harmless, and returns what follows it. */
static const char *append_harmful(GString *out, const char *text, enum escape level)
{
    gunichar character = g_utf8_get_char_validated(text, -1);
    bool valid = g_unichar_validate(character);
    if (valid && level == ESCAPE_BYTES)
        g_string_append_unichar(out, character);
    else if (!valid || character <= G_MAXINT8)
        g_string_append_printf(out, "\\x%02x", (unsigned char)*text);
    else if (character <= LAST_SHORT_CHARACTER)
        g_string_append_printf(out, "\\u%04x", character);
    else
        g_string_append_printf(out, "\\U%08x", character);
    return valid ? g_utf8_next_char(text) : text + 1;
}

void escape_append(GString *out, const char *text, enum escape level)
{
    while (text && *text) {
        const char *end = text;
        for (size_t length; (length = harmless_length(end));)
            end += length;
        g_string_append_len(out, text, end - text);
        text = *end ? append_harmful(out, end, level) : end;
    }
}

char *escape(const char *text, enum escape level)
{
    GString *out = g_string_new(NULL);
    escape_append(out, text, level);
    return g_string_free(out, FALSE);
}

void escape_printf(GString *out, enum escape level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    escape_append(out, text, level);
}

static void append_markup(GString *out, const char *text)
{
    g_autofree char *shown = escape(text, ESCAPE_CONTROLS);
    g_autofree char *markup = g_markup_escape_text(shown, -1);
    g_string_append(out, markup);
}

/* g_markup_printf_escaped would do, but it needs valid UTF-8 and lets bidi controls through. */
void markup_printf(GString *out, const char *markup, ...)
{
    va_list arguments;
    va_start(arguments, markup);
    for (const char *mark; (mark = strchr(markup, '%')); markup = mark + 2) {
        g_string_append_len(out, markup, mark - markup);
        if (mark[1] == 's') {
            append_markup(out, va_arg(arguments, const char *));
        } else if (mark[1] == 'd') {
            g_string_append_printf(out, "%d", va_arg(arguments, int));
        } else if (mark[1] == 'u') {
            g_string_append_printf(out, "%u", va_arg(arguments, unsigned));
        } else {
            g_assert(mark[1] == '%');
            g_string_append_c(out, '%');
        }
    }
    g_string_append(out, markup);
    va_end(arguments);
}
