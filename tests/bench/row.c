#include "row.h"

enum { DEFAULT_ROUNDS = 7, DEFAULT_TIMEOUT = 120 };

static const char *const settings[] = {"unit",      "rounds", "timeout", "wall clock",
                                       "same work", "max",    "ours",    NULL};

static bool add_contender(struct row *row, GKeyFile *file, const char *name, const char *target_key,
                          GError **error)
{
    struct contender *contender = g_new0(struct contender, 1);
    g_ptr_array_add(row->contenders, contender);
    contender->name = g_strdup(name);
    contender->target = g_key_file_get_double(file, row->name, target_key, NULL);
    contender->figures = g_array_new(false, false, sizeof(double));
    g_autofree char *command = g_key_file_get_value(file, row->name, name, error);
    return command && g_shell_parse_argv(command, NULL, &contender->words, error);
}

static bool load_row(struct row *row, GKeyFile *file, GError **error)
{
    const char *group = row->name;
    row->wall_clock = g_key_file_get_boolean(file, group, "wall clock", NULL);
    row->same_work = !g_key_file_has_key(file, group, "same work", NULL) ||
                     g_key_file_get_boolean(file, group, "same work", NULL);
    row->rounds = g_key_file_get_integer(file, group, "rounds", NULL) ?: DEFAULT_ROUNDS;
    row->timeout = g_key_file_get_integer(file, group, "timeout", NULL) ?: DEFAULT_TIMEOUT;
    row->unit = row->wall_clock ? g_strdup("ms") : g_key_file_get_value(file, group, "unit", error);
    row->contenders = g_ptr_array_new();
    if (!row->unit || !add_contender(row, file, "ours", "max", error))
        return false;

    g_auto(GStrv) keys = g_key_file_get_keys(file, group, NULL, NULL);
    for (char **key = keys; *key; key++) {
        if (g_str_has_prefix(*key, "max ")) {
            /* A target for a misspelt peer would go unnoticed. */
            g_autofree char *peer = g_key_file_get_value(file, group, *key + strlen("max "), error);
            if (!peer)
                return false;
        } else if (!g_strv_contains(settings, *key)) {
            g_autofree char *target_key = g_strconcat("max ", *key, NULL);
            if (!add_contender(row, file, *key, target_key, error))
                return false;
        }
    }
    return true;
}

bool rows_load(GPtrArray *rows, const char *path, const char *glob, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, error))
        return false;
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group; group++) {
        if (!g_pattern_match_simple(glob, *group))
            continue;
        struct row *row = g_new0(struct row, 1);
        g_ptr_array_add(rows, row);
        row->name = g_strdup(*group);
        if (!load_row(row, file, error))
            return false;
    }
    return true;
}
