#include "shim/ledger/context.h"

#include "shim/ledger/ledger.h"
#include "shim/ledger/self.h"

static THREAD_LOCAL struct region *begun;
static THREAD_LOCAL bool pooling;

static struct ledger_place place_here(void)
{
    const struct ledger_libscope *libscope = (void *)scopecheck_ledger.libscope;
    return libscope ? libscope->place() : (struct ledger_place){0};
}

/* Leaves out `scope` itself, in whose `task` the caller is. */
static struct region *region_around(const void *task, const struct ledger_scope *scope)
{
    if (begun && (begun->task == task || !scope))
        return begun;
    if (scope)
        return scope->enclosing;
    return self.record ? (struct region *)self.record->thread.region : NULL;
}

/* Few scopes ever start a raw thread, so each gets its region only then. */
static struct region *region_of_scope(const struct ledger_place *place)
{
    struct ledger_scope *scope = place->scope;
    void *known = __atomic_load_n(&scope->region, __ATOMIC_ACQUIRE);
    if (known)
        return known;
    struct region *region =
        region_open(LEDGER_REGION_SCOPE, scope->enclosing, place->name, place->site, 0);
    if (!region)
        return scope->enclosing;
    if (__atomic_compare_exchange_n(&scope->region, &known, region, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        return region;
    region_close(region);
    return known;
}

struct region *context_region(void)
{
    if (pooling)
        return NULL;
    struct ledger_place place = place_here();
    bool in_scope = place.scope && !(begun && begun->task == place.task);
    return in_scope ? region_of_scope(&place) : region_around(place.task, place.scope);
}

bool context_is_pooling(void)
{
    return pooling;
}

struct region *context_begin(const char *name, const char *file, int line)
{
    struct region *region = region_open(LEDGER_REGION_BEGUN, context_region(), name, file, line);
    if (!region)
        return NULL;
    region->task = place_here().task;
    region->next = begun;
    return begun = region;
}

bool context_has_open(const struct region *region)
{
    const struct region *open = begun;
    while (open && open != region)
        open = open->next;
    return open && open->task == place_here().task;
}

struct region *context_pop(void)
{
    struct region *region = begun;
    begun = region->next;
    return region;
}

void context_reset(void)
{
    regions_reset(begun);
}

void context_open_scope(struct ledger_scope *scope, const void *opener,
                        const struct ledger_scope *outer)
{
    *scope = (struct ledger_scope){.enclosing = region_around(opener, outer)};
}

void context_set_pooling(bool value)
{
    pooling = value;
}

void context_unloading(const void *module)
{
    const struct ledger_libscope *libscope = (void *)scopecheck_ledger.libscope;
    if (libscope && libscope->module == module)
        scopecheck_ledger.libscope = 0;
}
