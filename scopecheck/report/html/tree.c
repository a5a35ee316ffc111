/* The scopes of a process, with the findings in each. */
#include "report/common/escape.h"
#include "report/common/frames.h"
#include "report/common/phrases.h"
#include "report/html/parts.h"

enum { CHILDREN_SHOWN = 10, CHILDREN_OPEN = 3, LEVELS_SHOWN = 8 };

/* A scope, or as a leaf the threads of one group that are in it. */
struct branch {
    char *label;
    const struct finding *leaf;
    guint threads;
    GPtrArray *children; /* owned; NULL in a leaf */
    GHashTable *by_key;
};

static void branch_free(void *data)
{
    struct branch *branch = data;
    if (branch->children) {
        g_ptr_array_unref(branch->children);
        g_hash_table_unref(branch->by_key);
    }
    g_free(branch->label);
    g_free(branch);
}

/* Counts a thread in the child with this label, which it takes. */
static struct branch *descend(struct branch *parent, char *label)
{
    if (!parent->children) {
        parent->children = g_ptr_array_new_with_free_func(branch_free);
        parent->by_key = g_hash_table_new(g_str_hash, g_str_equal);
    }
    struct branch *child = g_hash_table_lookup(parent->by_key, label);
    if (child) {
        g_free(label);
    } else {
        child = g_new0(struct branch, 1);
        child->label = label;
        g_hash_table_insert(parent->by_key, label, child);
        g_ptr_array_add(parent->children, child);
    }
    child->threads++;
    return child;
}

static char *scope_label(enum scope_kind kind, const struct site *site)
{
    g_autofree char *name = phrase_site(site);
    return g_strconcat(scope_kind_name(kind), " ", name, NULL);
}

/* Returns whether the thread is in any scope but its process. */
static bool plant(struct branch *root, const struct section *section, const struct finding *finding)
{
    struct branch *branch = root;
    guint levels = finding->scopes ? finding->scopes->len : 0;
    bool placed = finding->scope_kind == SCOPE_KIND_PROCESS;
    for (guint i = levels; i-- > 0;) {
        const struct site *site = &g_array_index(finding->scopes, struct site, i);
        placed |= g_strcmp0(site->name, finding->scope.name) == 0;
        /* Of a deep nest, the outermost scopes and the innermost. */
        if (levels - i < LEVELS_SHOWN || i == 0)
            branch = descend(branch, scope_label(SCOPE_KIND_SCOPE, site));
        else if (i == 1)
            branch = descend(branch, g_strdup("deeper scopes"));
    }
    if (!placed)
        branch = descend(branch, scope_label(finding->scope_kind, &finding->scope));
    root->threads++;
    descend(branch, g_strdup_printf("%u", section_group(section, finding)))->leaf = finding;
    return branch != root;
}

/* Scopes before leaves, and the larger first. */
static int compare_branches(const void *left, const void *right)
{
    const struct branch *a = *(const struct branch *const *)left;
    const struct branch *b = *(const struct branch *const *)right;
    return COMPARE(a->leaf != NULL, b->leaf != NULL) ?: COMPARE(b->threads, a->threads);
}

static void add_leaf(GString *out, const struct section *section, const struct branch *branch)
{
    const struct finding *finding = branch->leaf;
    const struct frame *frame = stack_outermost_own(finding->stack);
    const char *verdict = verdict_name(finding->verdict);
    markup_printf(out, "<li class=%s><a href='#" GROUP_ANCHOR "'><span class=badge>%u %s</span> ",
                  verdict, section->index, section_group(section, finding), branch->threads,
                  verdict);
    g_autofree char *label = frame ? frame_label(frame) : NULL;
    if (finding->in_task)
        markup_printf(out, "task <b>%s</b>", finding->task.name ?: "unnamed");
    else if (label)
        markup_printf(out, "<b>%s</b>", label);
    markup_printf(out, " %s</a>", finding->wait);
}

static void add_branch(GString *out, const struct section *section, struct branch *branch,
                       bool open)
{
    if (branch->leaf) {
        add_leaf(out, section, branch);
        return;
    }
    markup_printf(out, "<li><details%s><summary>%s <small>%u</small></summary><ul>",
                  open ? " open" : "", branch->label, branch->threads);
    g_ptr_array_sort(branch->children, compare_branches);
    guint left_out = 0;
    for (guint i = 0; i < branch->children->len; i++) {
        struct branch *child = branch->children->pdata[i];
        if (i < CHILDREN_SHOWN)
            add_branch(out, section, child, i == 0 || branch->children->len <= CHILDREN_OPEN);
        else
            left_out += child->threads;
    }
    if (left_out)
        markup_printf(out, "<li class=dim>and %u more", left_out);
    g_string_append(out, "</ul></details>");
}

void html_scope_tree(GString *out, const struct section *section)
{
    struct branch *root = g_new0(struct branch, 1);
    root->label = g_strconcat("process ", process_name(section->process), NULL);
    bool any_scope = false;
    for (guint i = 0; i < section->process->findings->len; i++)
        if (finding_is_fault(section->process->findings->pdata[i]))
            any_scope |= plant(root, section, section->process->findings->pdata[i]);
    if (any_scope) {
        g_string_append(out, "<h3>Scopes</h3><ul class='tree panel'>");
        add_branch(out, section, root, true);
        g_string_append(out, "</ul>\n");
    }
    branch_free(root);
}
