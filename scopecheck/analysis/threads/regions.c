#include "analysis/threads/regions.h"

#include <stdlib.h>
#include <string.h>

/* The ledger is untrusted, and may loop. */
enum { MAX_NESTING = 1 << 16 };

struct site site_parse(struct texts *texts, const char *name, const char *place)
{
    const char *colon = place ? strrchr(place, ':') : NULL;
    struct site site = {name && *name ? name : NULL, NULL, 0};
    if (colon) {
        site.file = texts_printf(texts, "%.*s", (int)(colon - place), place);
        site.line = (int)strtol(colon + 1, NULL, 10);
    }
    return site;
}

static struct site site_of(struct texts *texts, const struct ledger_region *region)
{
    const char *name = texts_printf(texts, "%.*s", (int)sizeof region->name, region->name);
    const char *file = texts_printf(texts, "%.*s", (int)sizeof region->file, region->file);
    if (region->kind == LEDGER_REGION_SCOPE)
        return site_parse(texts, name, file);
    return (struct site){*name ? name : NULL, *file ? file : NULL, region->line};
}

struct ended_region regions_find_ended(const struct process *process, const struct subject *subject,
                                       uint64_t ending)
{
    struct ended_region ended = {0};
    struct ledger_region region;
    uint64_t address = subject->record ? subject->record->thread.region : 0;
    for (int depth = 0; address && depth < MAX_NESTING; address = region.parent, depth++) {
        if (!memory_peek(process->snapshot->memory, address, &region, sizeof region))
            break;
        if (!ended.found && (region.ended || address == ending)) {
            ended.found = true;
            ended.kind = region.kind == LEDGER_REGION_SCOPE ? SCOPE_KIND_SCOPE : SCOPE_KIND_REGION;
            ended.site = site_of(process->texts, &region);
        }
        ended.asked = address == ending;
        if (ended.asked || ledger_region_has_answered(&region))
            break;
    }
    return ended;
}

bool is_deliberate(const struct process *process, const struct subject *subject)
{
    if (subject->record)
        return subject->record->thread.flags & LEDGER_DELIBERATE;
    uint64_t bits = process->records.current ? process->records.ledger.deliberate_tids : 0;
    pid_t tid = subject->thread.inner_tid;
    uint8_t byte;
    return bits && tid > 0 && tid < LEDGER_TIDS &&
           memory_peek(process->snapshot->memory, bits + tid / 8, &byte, 1) && byte >> tid % 8 & 1;
}
