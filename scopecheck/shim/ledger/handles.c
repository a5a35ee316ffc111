#include "shim/ledger/handles.h"

#include "shim/ledger/arenas.h"

enum { ROW_BITS = 10, ROWS = 1 << ROW_BITS, CELLS = 8 };

typedef struct record *_Atomic cell;

/* A handle selects one row. When that is full, the same row of the next table takes over. */
struct table {
    cell rows[ROWS][CELLS];
    struct table *_Atomic next;
};
_Static_assert(sizeof(struct ledger_arena) + sizeof(struct table) <= LEDGER_ARENA_SIZE, "it fits");

static struct table *_Atomic tables;
static _Atomic uint64_t arrivals;

static cell *row_of(struct table *table, pthread_t handle)
{
    return table->rows[handle * UINT64_C(0x9e3779b97f4a7c15) >> (64 - ROW_BITS)];
}

static struct table *table_at(struct table *_Atomic *link)
{
    struct ledger_arena *arena = *link ? NULL : arena_new(0);
    if (arena)
        atomic_compare_exchange_strong(link, &(struct table *){NULL}, (struct table *)(arena + 1));
    return *link;
}

void handles_add(struct record *record)
{
    atomic_store_explicit(&record->arrival, ++arrivals, memory_order_release);
    for (struct table *table = table_at(&tables); table; table = table_at(&table->next)) {
        cell *row = row_of(table, record->thread.handle);
        for (int i = 0; i < CELLS; i++)
            if (!row[i] && atomic_compare_exchange_strong(&row[i], &(struct record *){0}, record))
                return;
    }
}

void handles_remove(const struct record *record)
{
    for (struct table *table = tables; table; table = table->next) {
        cell *row = row_of(table, record->thread.handle);
        for (int i = 0; i < CELLS; i++)
            if (row[i] == record)
                atomic_store_explicit(&row[i], NULL, memory_order_release);
    }
}

struct record *handles_find(pthread_t handle)
{
    struct record *newest = NULL;
    uint64_t latest = 0;
    for (struct table *table = tables; table; table = table->next) {
        cell *row = row_of(table, handle);
        for (int i = 0; i < CELLS; i++) {
            struct record *record = row[i];
            /* In this order: if the record is reused meanwhile, its handle will not match. */
            uint64_t arrival = record ? record->arrival : 0;
            if (arrival > latest && record->thread.handle == handle) {
                newest = record;
                latest = arrival;
            }
        }
    }
    return newest;
}

void handles_visit(void (*visit)(struct record *record, void *data), void *data)
{
    for (struct table *table = tables; table; table = table->next)
        for (int row = 0; row < ROWS; row++)
            for (int i = 0; i < CELLS; i++) {
                struct record *record = table->rows[row][i];
                if (record)
                    visit(record, data);
            }
}

void handles_reset(void)
{
    tables = NULL;
}
