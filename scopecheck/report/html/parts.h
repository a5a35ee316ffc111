/* The parts of the HTML page. Each appends nothing if it has nothing to show. */
#pragma once

#include "report/common/groups.h"

/* A process, as the parts see it. */
struct section {
    const struct process_report *process;
    guint index;          /* among the report's processes */
    GPtrArray *groups;    /* struct group */
    GHashTable *group_of; /* from a finding to its group's place in `groups` */
};

/* The format of a group's anchor, from its section's index and its own. */
#define GROUP_ANCHOR "p%u-g%u"

static inline guint section_group(const struct section *section, const struct finding *finding)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(section->group_of, finding));
}

void html_chart(GString *out, const GArray *samples);
void html_wait_graphs(GString *out, const struct section *section);
void html_scope_tree(GString *out, const struct section *section);
