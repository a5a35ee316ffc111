#include "analysis/glibc/glibc.h"

#include "base/each.h"
#include "target/elf/module_bytes.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_THREADS = 1 << 22,
    MAX_MODULES = 1 << 16,
    MAX_DESCRIPTOR = 8192,
    MAX_STATIC_TLS = 1 << 30,
    LIST_HEAD_SIZE = 2 * sizeof(uint64_t),
    CANCEL_DISABLED = 1,
    CANCEL_ASYNCHRONOUS = 2,
    CANCEL_EXITING = 0x10,
    STATE_EXITING = 1, /* values of `joinstate` */
    STATE_JOINABLE = 2,
    POINTER_GUARD = 0x30,                   /* its offset from a thread pointer */
    FRAME_BEFORE_SP = 5 * sizeof(uint64_t), /* in a jmp_buf */
};

struct reader {
    struct glibc *glibc;
    struct memory *memory;
    size_t list, routine, cancel; /* offsets in a descriptor */
};

/* Each field is described by three words: its size in bits, a count, and its offset. */
static size_t field_offset(struct reader *reader, const char *symbol)
{
    uint64_t address = module_lookup(reader->glibc->libc, symbol);
    reader->glibc->known &= address != 0;
    return memory_u32(reader->memory, address + 2 * sizeof(uint32_t));
}

/* No offset is exported for the stack's base and size, so look for a pair that fits. */
static struct range find_stack(const uint64_t *words, size_t from, size_t count, uint64_t address)
{
    for (size_t i = from; i + 1 < count; i++) {
        struct range stack = {words[i], words[i] + words[i + 1]};
        if (stack.start && range_contains(stack, address) && stack.end - address < 0x20000)
            return stack;
    }
    return (struct range){0};
}

static bool add_descriptor(struct reader *reader, struct descriptor descriptor)
{
    const struct glibc *glibc = reader->glibc;
    uint64_t words[MAX_DESCRIPTOR / sizeof(uint64_t)];
    uint32_t cancel;
    if (!memory_peek(reader->memory, descriptor.address, words, glibc->descriptor_size) ||
        words[0] != descriptor.address) /* the ABI makes a thread pointer point to itself */
        return false;
    memcpy(&descriptor.tid, (char *)words + glibc->tid_offset, sizeof descriptor.tid);
    memcpy(&cancel, (char *)words + reader->cancel, sizeof cancel);
    descriptor.cancel_disabled = glibc->layout && cancel & CANCEL_DISABLED;
    descriptor.cancel_asynchronous = !glibc->layout || cancel & CANCEL_ASYNCHRONOUS;
    descriptor.exiting = cancel & CANCEL_EXITING;
    size_t routine = reader->routine / sizeof *words;
    descriptor.routine = words[routine];
    descriptor.stack =
        find_stack(words, routine + 2, glibc->descriptor_size / sizeof *words, descriptor.address);
    descriptor.own_stack &= descriptor.stack.start != 0;
    g_array_append_val(glibc->descriptors, descriptor);
    return true;
}

/* A thread may have been stopped halfway through changing the list: it must close properly. */
static bool read_list(struct reader *reader, uint64_t head, struct descriptor kind)
{
    uint64_t previous = head;
    for (uint64_t link; (link = memory_u64(reader->memory, previous)) != head; previous = link) {
        kind.address = link - reader->list;
        if (reader->glibc->descriptors->len == MAX_THREADS ||
            memory_u64(reader->memory, link + sizeof link) != previous ||
            !add_descriptor(reader, kind))
            return false;
    }
    return true;
}

static void read_tls_layout(struct reader *reader, uint64_t first_module)
{
    struct glibc *glibc = reader->glibc;
    size_t field = field_offset(reader, "_thread_db_link_map_l_tls_offset");
    uint64_t map = first_module;
    for (int count = 0; map && count < MAX_MODULES; count++) {
        uint64_t offset = memory_u64(reader->memory, map + field);
        if (offset < MAX_STATIC_TLS) {
            glibc->static_tls = MAX(glibc->static_tls, offset);
            if (memory_u64(reader->memory, map) == glibc->libc->bias) {
                glibc->libc_tls_offset = offset;
                glibc->libc_tls_size = MIN(module_tls_size(glibc->libc), offset);
            }
        }
        map = memory_u64(reader->memory, map + offsetof(struct link_map, l_next));
    }
}

static int compare_addresses(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

static const struct module *find_libc(const struct modules *modules)
{
    /* dlmopen loads further copies, at lower addresses. */
    for (size_t i = modules_count(modules); i--;) {
        const struct module *module = modules_nth(modules, i);
        if (!module->unloaded && strcmp(module->soname, "libc.so.6") == 0)
            return module;
    }
    return NULL;
}

/* From the banner that libc.so.6 prints when it is run. Its symbols would not do: some releases add
 * no version of their own. */
static void read_version(struct glibc *glibc)
{
    static const char before[] = " release version ";
    size_t available, length = 0;
    const char *text = module_bytes_after(glibc->libc, before, strlen(before), &available);
    while (text && length < MIN(available, sizeof glibc->version - 1) &&
           (g_ascii_isdigit(text[length]) || text[length] == '.'))
        length++;
    if (length)
        memcpy(glibc->version, text, length - (text[length - 1] == '.'));
}

const struct glibc_layout *glibc_layout_of(const char *version)
{
    if (!g_str_has_prefix(version, "2."))
        return NULL;
    char *rest;
    unsigned long release = strtoul(version + strlen("2."), &rest, 10);
    /* A snapshot such as 2.42.9000 may be anywhere on the way to the next release. */
    bool snapshot = *rest;
    for (const struct glibc_layout *row = glibc_layouts; row < glibc_layouts + glibc_layout_count;
         row++)
        if (release >= row->first && release <= row->last - snapshot)
            return row;
    return NULL;
}

void glibc_read(struct glibc *glibc, const struct snapshot *snapshot)
{
    *glibc = (struct glibc){.libc = find_libc(snapshot->modules), .known = true};
    glibc->descriptors = g_array_new(FALSE, FALSE, sizeof(struct descriptor));
    if (!glibc->libc) {
        glibc->known = false;
        return;
    }

    struct memory *memory = snapshot->memory;
    read_version(glibc);
    glibc->layout = glibc_layout_of(glibc->version);
    FOR_EACH_ELEMENT (const struct thread, thread, snapshot->threads)
        if (thread->thread_pointer && !glibc->pointer_guard)
            glibc->pointer_guard = memory_u64(memory, thread->thread_pointer + POINTER_GUARD);

    struct reader reader = {.glibc = glibc, .memory = memory};
    reader.list = field_offset(&reader, "_thread_db_pthread_list");
    reader.routine = field_offset(&reader, "_thread_db_pthread_start_routine");
    reader.cancel = field_offset(&reader, "_thread_db_pthread_cancelhandling");
    glibc->tid_offset = field_offset(&reader, "_thread_db_pthread_tid");
    glibc->result_offset = /* the member before the scheduling parameters */
        field_offset(&reader, "_thread_db_pthread_schedparam_sched_priority") - sizeof(uint64_t);
    glibc->descriptor_size =
        memory_u32(memory, module_lookup(glibc->libc, "_thread_db_sizeof_pthread"));
    uint64_t loader = memory_u64(memory, module_lookup(glibc->libc, "__nptl_rtld_global"));
    uint64_t used = loader + field_offset(&reader, "_thread_db_rtld_global__dl_stack_used");
    uint64_t supplied = loader + field_offset(&reader, "_thread_db_rtld_global__dl_stack_user");
    read_tls_layout(&reader, memory_u64(memory, loader));

    size_t furthest = MAX(MAX(reader.routine, reader.cancel), glibc->tid_offset);
    glibc->known = glibc->known && glibc->descriptor_size <= MAX_DESCRIPTOR &&
                   furthest + sizeof(uint64_t) <= glibc->descriptor_size &&
                   read_list(&reader, used, (struct descriptor){.own_stack = true}) &&
                   read_list(&reader, supplied, (struct descriptor){0}) &&
                   /* The cache's head is the next member. */
                   read_list(&reader, supplied + LIST_HEAD_SIZE,
                             (struct descriptor){.own_stack = true, .cached = true});
    if (!glibc->known)
        g_array_set_size(glibc->descriptors, 0);
    g_array_sort(glibc->descriptors, compare_addresses);
}

void glibc_clear(struct glibc *glibc)
{
    g_clear_pointer(&glibc->descriptors, g_array_unref);
}

const struct descriptor *glibc_descriptor(const struct glibc *glibc, uint64_t address)
{
    if (!glibc->descriptors->len)
        return NULL;
    return bsearch(&address, glibc->descriptors->data, glibc->descriptors->len,
                   sizeof(struct descriptor), compare_addresses);
}

struct range glibc_own_tls(const struct glibc *glibc, const struct descriptor *descriptor)
{
    uint64_t start = descriptor->address - glibc->libc_tls_offset;
    return (struct range){start, start + glibc->libc_tls_size};
}

const struct descriptor *glibc_joined(const struct glibc *glibc, uint64_t address,
                                      uint32_t expected)
{
    if (!glibc->layout)
        return NULL;
    /* The kernel clears that word when the thread ends. The state is the member before the result.
     */
    if (glibc->layout->joins_on_state)
        return expected == STATE_JOINABLE || expected == STATE_EXITING
                   ? glibc_descriptor(glibc, address + sizeof(uint64_t) - glibc->result_offset)
                   : NULL;
    const struct descriptor *descriptor = glibc_descriptor(glibc, address - glibc->tid_offset);
    return descriptor && (!descriptor->tid || expected == (uint32_t)descriptor->tid) ? descriptor
                                                                                     : NULL;
}

struct saved_context glibc_context_with_sp_at(const struct glibc *glibc, struct memory *memory,
                                              uint64_t address)
{
    return (struct saved_context){
        glibc_unscramble(memory_u64(memory, address - FRAME_BEFORE_SP), glibc->pointer_guard),
        glibc_unscramble(memory_u64(memory, address), glibc->pointer_guard),
        glibc_unscramble(memory_u64(memory, address + sizeof address), glibc->pointer_guard),
    };
}
