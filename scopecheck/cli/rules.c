#include "cli/rules.h"

#include "base/error.h"

#include <errno.h>
#include <stdio.h>

enum { MAX_FILE_MIB = 16, MAX_FILE_BYTES = MAX_FILE_MIB << 20 };

static const char background_rules[] = {
#include "analysis/findings/background.inc"
};

/* Not g_file_get_contents, which has no limit: the file may be a pipe, or a device. */
static bool read_limited(const char *path, GString *text)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char buffer[BUFSIZ];
    for (size_t got; text->len <= MAX_FILE_BYTES && (got = fread(buffer, 1, sizeof buffer, file));)
        g_string_append_len(text, buffer, (gssize)got);
    int failure = ferror(file) ? errno : 0;
    fclose(file);
    errno = failure;
    return !failure;
}

static bool load_file(struct suppressions *suppressions, const char *path, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!read_limited(path, text)) {
        g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED, "cannot read suppressions from %s: %s",
                    path, g_strerror(errno));
        return false;
    }
    if (text->len > MAX_FILE_BYTES) {
        g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED,
                    "%s: a suppression file may be at most %d MiB", path, MAX_FILE_MIB);
        return false;
    }
    return suppressions_parse(suppressions, path, text->str, text->len, error);
}

struct suppressions *rules_load(const struct options *options, GError **error)
{
    struct suppressions *suppressions = suppressions_new();
    bool loaded = suppressions_parse(suppressions, "background.supp", background_rules,
                                     sizeof background_rules, error);
    for (guint i = 0; loaded && i < options->suppressions->len; i++)
        loaded = load_file(suppressions, options->suppressions->pdata[i], error);
    if (loaded)
        return suppressions;
    suppressions_free(suppressions);
    return NULL;
}
