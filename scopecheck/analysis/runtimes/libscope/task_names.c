#include "analysis/runtimes/libscope/task_names.h"

#include <string.h>

enum { TASKS_SHOWN = 8, SCOPES_SHOWN = 64 };

static const char *task_name(struct texts *texts, const struct task *task)
{
    const struct site *site = &task->site;
    const char *name = site->name ?: "unnamed";
    return site->file ? texts_printf(texts, "%s (%s:%d)", name, basename(site->file), site->line)
                      : name;
}

const char *task_names_list(struct texts *texts, const GPtrArray *tasks)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const struct task, task, tasks) {
        char *name = (char *)task_name(texts, task);
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, name));
        g_hash_table_insert(counts, name, GSIZE_TO_POINTER(count + 1));
    }
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(counts), (GCompareFunc)strcmp);
    g_autoptr(GString) text = g_string_new(tasks->len == 1 ? "task" : "tasks");
    size_t left = tasks->len, shown = 0;
    for (const GList *name = names; name && shown < TASKS_SHOWN; name = name->next) {
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, name->data));
        g_string_append_printf(text, "%s %s", shown++ ? "," : "", (const char *)name->data);
        if (count > 1)
            g_string_append_printf(text, " x%zu", count);
        left -= count;
    }
    if (left)
        g_string_append_printf(text, " and %zu more", left);
    return texts_add(texts, text->str);
}

const char *task_names_find(struct texts *texts, const GPtrArray *tasks,
                            const struct thread_entry *thread)
{
    FOR_EACH (const struct task, task, tasks)
        if (task->thread == thread)
            return texts_printf(texts, "task %s", task_name(texts, task));
    return NULL;
}

GArray *task_names_of_scopes(const struct task *task)
{
    if (!task)
        return NULL;
    GArray *scopes = g_array_new(FALSE, FALSE, sizeof(struct site));
    for (; task && scopes->len < SCOPES_SHOWN; task = task->parent)
        if (task->kind == LEDGER_TASK_BODY)
            g_array_append_val(scopes, task->site);
    return scopes;
}
