#include "analysis/runtimes/python/stacks.h"

#include "abi/python.h"
#include "analysis/runtimes/python/objects.h"
#include "cpython/code.h"

#include <string.h>

struct python_stacks {
    const struct python_process *process;
    GHashTable *named;     /* a struct frame for each struct cpython_frame's code and instruction */
    GHashTable *by_note;   /* a struct interpreted_stack for each distinct note, as GBytes */
    GHashTable *by_record; /* one of those */
    bool has_greenlets;
};

/* The rest of a path after the folder of the standard library, or NULL. */
static const char *within_library(const char *path)
{
    const char *folder = g_strrstr(path, "/lib/python3") ?: g_strrstr(path, "/lib64/python3");
    const char *version = folder ? strstr(folder, "python3") + strlen("python3") : "";
    const char *end = version + strspn(version, ".0123456789");
    return *end == '/' ? end + 1 : NULL;
}

bool python_is_in_library_file(const struct frame *frame, const char *file)
{
    /* A frozen application keeps only the relative path. */
    return strcmp(within_library(frame->file) ?: frame->file, file) == 0;
}

static enum layer layer_of(const char *file)
{
    static const char *const test_runners[] = {"/_pytest/",   "/pluggy/",     "-packages/pytest/",
                                               "/bin/pytest", "/bin/py.test", "-packages/xdist/"};
    for (size_t i = 0; i < G_N_ELEMENTS(test_runners); i++)
        if (strstr(file, test_runners[i]))
            return LAYER_PLUMBING;
    if (strstr(file, "/site-packages/") || strstr(file, "/dist-packages/"))
        return LAYER_LIBRARY;
    return within_library(file) || g_str_has_prefix(file, "<frozen ") ? LAYER_PLUMBING : LAYER_USER;
}

static struct frame make_frame(const char *function, const char *file, int line)
{
    return (struct frame){.function = function,
                          .file = file,
                          .language = "python",
                          .line = MAX(line, 0),
                          .layer = layer_of(file)};
}

static guint hash_instruction(const void *key)
{
    const struct cpython_frame *frame = key;
    return (guint)(frame->code >> 4) * 31 + (guint)frame->instruction;
}

static gboolean same_instruction(const void *left, const void *right)
{
    const struct cpython_frame *a = left, *b = right;
    return a->code == b->code && a->instruction == b->instruction;
}

/* NULL if its names cannot be read. */
static const struct frame *name_frame(struct python_stacks *stacks,
                                      const struct cpython_frame *frame)
{
    struct frame *named = g_hash_table_lookup(stacks->named, frame);
    if (named)
        return named;
    const struct cpython *python = &stacks->process->cpython;
    struct texts *texts = stacks->process->table->texts;
    const char *function =
        object_text(python, texts, cpython_word(python, frame->code + python->at.code_name));
    const char *file =
        object_text(python, texts, cpython_word(python, frame->code + python->at.code_file));
    if (!function || !file)
        return NULL;
    named = g_new(struct frame, 1);
    *named = make_frame(function, file, cpython_line(python, frame));
    g_hash_table_insert(stacks->named, g_memdup2(frame, sizeof *frame), named);
    return named;
}

static struct interpreted_stack empty_stack(const struct python_stacks *stacks)
{
    return (struct interpreted_stack){g_array_new(FALSE, FALSE, sizeof(struct interpreted_frame)),
                                      .code = &stacks->process->code};
}

/* The frames of another interpreter go inside or outside those that the thread has so far. */
static guint place_for(const struct python_thread *thread, const struct cpython_frame *innermost)
{
    guint place = 0;
    while (place < thread->frames->len &&
           python_frame(thread, place)->stack_address <= innermost->stack_address)
        place++;
    return place;
}

bool python_stacks_add_live(struct python_stacks *stacks, struct python_thread *thread,
                            struct cpython_position position)
{
    struct cpython_walk walk = cpython_walk(&stacks->process->cpython, position);
    struct cpython_frame frame;
    guint count = 0;
    for (guint place = 0; cpython_next_frame(&walk, &frame); count++) {
        const struct frame *named = name_frame(stacks, &frame);
        walk.cut = !named || (thread->frames && thread->frames->len == CPYTHON_MAX_FRAMES);
        if (walk.cut)
            break;
        if (!thread->frames) {
            thread->frames = g_array_new(FALSE, FALSE, sizeof frame);
            thread->stack = empty_stack(stacks);
        }
        place = count ? place + 1 : place_for(thread, &frame);
        struct interpreted_frame interpreted = {*named, frame.stack_address, frame.resumable};
        g_array_insert_val(thread->frames, place, frame);
        g_array_insert_val(thread->stack.frames, place, interpreted);
    }
    thread->stack.cut |= walk.cut;
    return count;
}

const char *python_test_name(struct texts *texts, const char *variable)
{
    const char *phase = variable ? g_strrstr(variable, " (") : NULL; /* "(setup)", "(call)" */
    return phase ? texts_printf(texts, "%.*s", (int)(phase - variable), variable) : NULL;
}

struct note_reader {
    const char *next, *end;
    struct texts *texts;
};

static bool take(struct note_reader *reader, void *bytes, size_t size)
{
    if (size > (size_t)(reader->end - reader->next))
        return false;
    memcpy(bytes, reader->next, size);
    reader->next += size;
    return true;
}

static const char *take_text(struct note_reader *reader)
{
    const char *text = reader->next, *end = memchr(text, '\0', reader->end - text);
    reader->next = end ? end + 1 : reader->end;
    return end ? texts_add(reader->texts, text) : NULL;
}

/* The calls of a greenlet that is switched out are on no thread's stack, but their frames stay
 * where they were. So does that of a call which has returned, until another takes its place. */
static bool may_be_switched_out(const struct python_stacks *stacks, uint64_t frame,
                                const char *function)
{
    const struct cpython *python = &stacks->process->cpython;
    /* In 3.10 a frame is an object, which its code keeps for the next call with a count of 0. */
    if (!stacks->has_greenlets || (python->at.minor == 10 && !cpython_int(python, frame)))
        return false;
    uint64_t code = cpython_reference(python, frame + python->at.frame_code);
    char name[CPYTHON_MAX_TEXT];
    return cpython_text(python, cpython_word(python, code + python->at.code_name), name,
                        sizeof name) &&
           g_str_equal(name, function);
}

static struct interpreted_stack *parse_note(const struct python_stacks *stacks, GBytes *bytes)
{
    size_t size;
    const char *start = g_bytes_get_data(bytes, &size);
    struct note_reader reader = {start, start + size, stacks->process->table->texts};
    struct interpreted_stack *stack = g_new(struct interpreted_stack, 1);
    struct python_stack_note head = {0};
    *stack = empty_stack(stacks);
    take(&reader, &head, sizeof head);
    stack->cut = head.cut;
    const char *test = take_text(&reader), *file = NULL;
    stack->test = python_test_name(reader.texts, test);

    for (struct python_frame_note note; take(&reader, &note, sizeof note);) {
        const char *function = take_text(&reader);
        file = note.same_file ? file : take_text(&reader);
        if (!function || !file) {
            stack->cut = true;
            break;
        }
        struct interpreted_frame frame = {make_frame(function, file, note.line), note.stack_address,
                                          note.resumable ||
                                              may_be_switched_out(stacks, note.address, function)};
        frame.frame.of_coroutine = note.resumable;
        g_array_append_val(stack->frames, frame);
    }
    return stack;
}

static void read_note(struct python_stacks *stacks, const struct record *record)
{
    struct memory *memory = stacks->process->table->snapshot->memory;
    uint64_t address = record->address + record->thread.copy_offset + record->thread.copy_size;
    struct python_stack_note head;
    if (!memory_peek(memory, address, &head, sizeof head))
        return;
    size_t size = sizeof head + head.size;
    void *data = g_malloc(size);
    g_autoptr(GBytes) bytes = g_bytes_new_take(data, size);
    if (!memory_peek(memory, address, data, size))
        return;
    struct interpreted_stack *stack = g_hash_table_lookup(stacks->by_note, bytes);
    if (!stack)
        g_hash_table_insert(stacks->by_note, g_bytes_ref(bytes), stack = parse_note(stacks, bytes));
    if (stack->frames->len)
        g_hash_table_insert(stacks->by_record, (void *)record, stack);
}

static void free_stack(void *stack)
{
    g_array_unref(((struct interpreted_stack *)stack)->frames);
    g_free(stack);
}

static bool has_greenlets(const struct modules *modules)
{
    for (size_t i = 0; i < modules_count(modules); i++)
        if (strstr(modules_nth(modules, i)->path, "greenlet."))
            return true;
    return false;
}

struct python_stacks *python_stacks_new(const struct python_process *process)
{
    struct python_stacks *stacks = g_new(struct python_stacks, 1);
    *stacks = (struct python_stacks){
        process,
        g_hash_table_new_full(hash_instruction, same_instruction, g_free, g_free),
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                              free_stack),
        g_hash_table_new(NULL, NULL),
        has_greenlets(process->table->modules),
    };
    FOR_EACH_ELEMENT (const struct record, record, process->table->ledger.records)
        if (record->thread.flags & LEDGER_PYTHON_STACK)
            read_note(stacks, record);
    return stacks;
}

void python_stacks_free(struct python_stacks *stacks)
{
    g_hash_table_unref(stacks->named);
    g_hash_table_unref(stacks->by_note);
    g_hash_table_unref(stacks->by_record);
    g_free(stacks);
}

const struct interpreted_stack *python_stacks_of_creation(const struct python_stacks *stacks,
                                                          const struct record *record)
{
    return g_hash_table_lookup(stacks->by_record, record);
}
