#include "analysis/threads/ledger_reader.h"

#include <string.h>

enum { MAX_ARENAS = 1 << 16, MAX_RECORDS = 1 << 22 };

static bool read_arena(struct ledger_reader *reader, struct memory *memory, uint64_t address,
                       const struct ledger_arena *arena)
{
    if (!arena->slots_used)
        return true;
    if (arena->slot_size < sizeof(struct ledger_thread) ||
        arena->slots_used > (LEDGER_ARENA_SIZE - sizeof *arena) / arena->slot_size ||
        reader->records->len > MAX_RECORDS)
        return false;
    for (uint64_t slot = 0; slot < arena->slots_used; slot++) {
        struct record record = {.address = address + sizeof *arena + slot * arena->slot_size};
        const struct ledger_thread *thread = &record.thread;
        if (!memory_peek(memory, record.address, &record.thread, sizeof record.thread))
            return false;
        if (thread->state == LEDGER_FREE)
            continue;
        if (thread->state > LEDGER_FINISHED ||
            (uint64_t)thread->copy_offset + thread->copy_size > arena->slot_size)
            return false;
        record.inherited = !reader->current || thread->generation != reader->header.generation;
        g_array_append_val(reader->records, record);
    }
    return true;
}

static bool read_arenas(struct ledger_reader *reader, struct memory *memory)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct ledger_arena arena;
    for (uint64_t address = reader->header.arenas; address; address = arena.next) {
        struct range range = {address, address + LEDGER_ARENA_SIZE};
        if (address % CPU_SMALLEST_PAGE || reader->arenas->len == MAX_ARENAS ||
            !g_hash_table_add(seen, (void *)address) ||
            !memory_peek(memory, address, &arena, sizeof arena) ||
            !read_arena(reader, memory, address, &arena))
            return false;
        g_array_append_val(reader->arenas, range);
    }
    return true;
}

static bool runs_on_musl(const struct modules *modules)
{
    return modules_libc(modules) && !modules_glibc(modules);
}

static const char *why_no_shim(const struct modules *modules)
{
    if (runs_on_musl(modules))
        return "it runs on musl, where the shim takes no notes";
    return modules_static_program(modules)
               ? "it is statically linked, so the shim cannot be preloaded"
               : "the shim is not loaded (start the program with LD_PRELOAD=libscopecheck.so)";
}

void ledger_reader_init(struct ledger_reader *reader, const struct snapshot *snapshot)
{
    *reader = (struct ledger_reader){.shim = modules_shim(snapshot->modules)};
    reader->records = g_array_new(FALSE, FALSE, sizeof(struct record));
    reader->arenas = g_array_new(FALSE, FALSE, sizeof(struct range));
    if (!reader->shim || runs_on_musl(snapshot->modules)) {
        reader->problem = why_no_shim(snapshot->modules);
        return;
    }

    struct ledger *ledger = &reader->header;
    uint64_t address = module_lookup(reader->shim, LEDGER_SYMBOL);
    if (!memory_peek(snapshot->memory, address, ledger, sizeof *ledger))
        reader->problem = "the shim's ledger cannot be read";
    else if (ledger->version != LEDGER_VERSION)
        reader->problem = "the shim's ledger is of a version that this scopecheck does not know";
    else if ((ledger->machine ?: LEDGER_FIRST_MACHINE) != CPU_ELF_MACHINE)
        reader->problem = "the shim's ledger was written on another kind of CPU than " CPU_NAME;
    reader->current = !reader->problem && ledger->pid == snapshot->inner_pid;
    if (!reader->problem && !read_arenas(reader, snapshot->memory))
        reader->problem = "the shim's ledger has been overwritten";

    if (reader->problem) {
        *ledger = (struct ledger){0};
        reader->current = false;
        g_array_set_size(reader->records, 0);
        g_array_set_size(reader->arenas, 0);
    }
}

void ledger_reader_clear(struct ledger_reader *reader)
{
    g_clear_pointer(&reader->records, g_array_unref);
    g_clear_pointer(&reader->arenas, g_array_unref);
}

const struct record *ledger_reader_by_tid(const struct ledger_reader *reader, pid_t tid)
{
    const struct record *newest = NULL;
    for (guint i = 0; i < reader->records->len; i++) {
        const struct record *record = &g_array_index(reader->records, struct record, i);
        const struct ledger_thread *thread = &record->thread;
        if (thread->tid == tid && (!newest || thread->generation > newest->thread.generation ||
                                   (thread->generation == newest->thread.generation &&
                                    thread->number > newest->thread.number)))
            newest = record;
    }
    return newest;
}

bool ledger_reader_may_be_forker(const struct ledger_reader *reader,
                                 const struct snapshot *snapshot, pid_t tid)
{
    const struct ledger *ledger = &reader->header;
    if (!reader->current)
        return snapshot->forked;
    bool may_be = ledger->generation > LEDGER_FORKERS;
    for (uint32_t i = 0; !may_be && i < ledger->generation; i++)
        may_be = ledger->forkers[i] == tid || ledger->forkers[i] == 0;
    return may_be;
}

uint64_t ledger_reader_forebear(const struct record *record, struct memory *memory)
{
    uint64_t number;
    return record->thread.flags & LEDGER_FOREBEAR &&
                   memory_peek(memory, record->address + LEDGER_THREAD_FOREBEAR, &number,
                               sizeof number)
               ? number
               : 0;
}

static void *read_creators_stack(const struct record *record, struct memory *memory, size_t *size)
{
    const struct ledger_thread *thread = &record->thread;
    void *copy = g_malloc(thread->copy_size);
    *size = memory_read(memory, record->address + thread->copy_offset, copy, thread->copy_size);
    return copy;
}

struct trace ledger_reader_creation_trace(const struct record *record, struct memory *memory,
                                          struct unwinder *unwinder)
{
    struct registers registers = cpu_restore(&record->thread.registers);
    size_t size;
    g_autofree void *copy = read_creators_stack(record, memory, &size);
    return unwind_copy(unwinder, &registers, copy, size);
}

bool ledger_reader_creation_registers(const struct record *record, struct memory *memory,
                                      struct unwinder *unwinder, size_t depth,
                                      struct registers *result)
{
    struct registers registers = cpu_restore(&record->thread.registers);
    size_t size;
    g_autofree void *copy = read_creators_stack(record, memory, &size);
    return unwind_copy_registers(unwinder, &registers, copy, size, depth, result);
}

bool ledger_reader_peek_creation(const struct record *record, struct memory *memory,
                                 uint64_t address, void *buffer, size_t size)
{
    const struct ledger_thread *thread = &record->thread;
    uint64_t offset = address - cpu_restore(&thread->registers).value[CPU_SP];
    return offset <= thread->copy_size && size <= thread->copy_size - offset &&
           memory_peek(memory, record->address + thread->copy_offset + offset, buffer, size);
}
