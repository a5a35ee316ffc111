#include "target/symbols/symbols.h"

#include "base/each.h"
#include "target/symbols/branches.h"
#include "target/symbols/debugfile.h"
#include "target/symbols/debuginfo.h"
#include "target/symbols/demangle.h"
#include "target/symbols/short_name.h"
#include "target/symbols/tail_calls.h"

#include <inttypes.h>
#include <string.h>

/* What has been loaded and worked out for one image. */
struct names {
    struct debugfile debugfile;
    struct symtab full, *symtab; /* the full table if there is one, else the dynamic one */
    struct symtab mini;          /* the functions that a stripped file does not export */
    struct debuginfo *debuginfo;
    bool tried_debuginfo;
    GHashTable *frames;   /* arrays of struct frame, by address */
    GHashTable *branches; /* struct branches, by the function's name */
};

static void free_names(struct names *names)
{
    g_hash_table_unref(names->frames);
    g_hash_table_unref(names->branches);
    debuginfo_free(names->debuginfo);
    symtab_clear(&names->full);
    symtab_clear(&names->mini);
    debugfile_close(&names->debugfile);
    g_free(names);
}

static struct names *names_of(const struct module *module)
{
    struct image *image = module->image;
    if (image->names)
        return image->names;
    struct names *names = image->names = g_new0(struct names, 1);
    image->free_names = free_names;
    if (!module_is_libc(module))
        names->debugfile = debugfile_open(image);
    bool full = debugfile_symtab(&names->debugfile, &names->full);
    names->symtab = full ? &names->full : &image->dynamic.symtab;
    if (!full)
        debugfile_mini_symtab(&names->debugfile, &names->mini);
    names->frames = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    names->branches =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)branches_free);
    return names;
}

static struct debuginfo *debuginfo_of(const struct module *module)
{
    struct names *names = names_of(module);
    if (!names->tried_debuginfo) {
        Dwarf *dwarf = debugfile_dwarf(&names->debugfile, module->image);
        names->debuginfo = dwarf ? debuginfo_new(dwarf, module->image->texts) : NULL;
        names->tried_debuginfo = true;
    }
    return names->debuginfo;
}

static const char *function_symbol_at(const struct module *module, uint64_t address)
{
    struct symtab *table = names_of(module)->symtab;
    const Elf64_Sym *symbol = symtab_at(table, address);
    if (!symbol)
        symbol = symtab_at(table = &names_of(module)->mini, address);
    if (!symbol || !symtab_is_function(symbol))
        return NULL;
    g_autofree char *name = demangle_symbol(symtab_name(table, symbol));
    return *name ? texts_add(module->image->texts, name) : NULL;
}

static const GArray *frames_at(const struct module *module, uint64_t address)
{
    struct names *names = names_of(module);
    GArray *frames = g_hash_table_lookup(names->frames, (void *)address);
    if (frames)
        return frames;
    frames = g_array_new(FALSE, TRUE, sizeof(struct frame));
    bool intact = image_is_intact(module->image);
    struct debuginfo *info = intact ? debuginfo_of(module) : NULL;
    if (info)
        debuginfo_frames(info, address, frames);
    g_array_set_size(frames, MAX(frames->len, 1));
    struct frame *outermost = &g_array_index(frames, struct frame, frames->len - 1);
    if (!outermost->function && intact)
        outermost->function = function_symbol_at(module, address);
    g_hash_table_insert(names->frames, (void *)address, frames);
    return frames;
}

static void add_frames(GArray *frames, const struct module *module, uint64_t pc)
{
    if (!module) {
        struct frame generated = {.offset = pc};
        g_array_append_val(frames, generated);
        return;
    }
    const char *build_id = module->image->headers.build_id;
    const GArray *named = frames_at(module, pc - module->bias);
    for (size_t i = 0; i < named->len; i++) {
        struct frame frame = g_array_index(named, struct frame, i);
        frame.module = module->path;
        frame.build_id = *build_id ? build_id : NULL;
        frame.offset = pc - module->bias;
        g_array_append_val(frames, frame);
    }
}

static struct debuginfo *intact_debuginfo(const struct module *module)
{
    return module && image_is_intact(module->image) ? debuginfo_of(module) : NULL;
}

/* Of a creation stack that is being named. */
static const char *last_function(const GArray *frames)
{
    return frames->len ? g_array_index(frames, struct frame, frames->len - 1).function
                       : "pthread_create";
}

/* Adds the frames that are missing between the last so far and the call at `pc`. */
static void add_tail_calls(GArray *frames, const struct module *module, uint64_t pc)
{
    struct debuginfo *info = intact_debuginfo(module);
    if (!info)
        return;
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    tail_calls_find(info, names_of(module)->symtab, pc - module->bias, last_function(frames),
                    addresses);
    FOR_EACH_ELEMENT (const uint64_t, address, addresses)
        add_frames(frames, module, *address + module->bias);
}

/* A stack before it is named. Only the calls' pcs count. */
struct request {
    const struct call *calls;
    size_t count;
    bool cut, of_creation;
};

static guint hash_request(const void *key)
{
    const struct request *request = key;
    guint hash = request->cut;
    for (size_t i = 0; i < request->count; i++)
        hash = hash * 31 + (guint)request->calls[i].pc;
    return hash;
}

static gboolean same_request(const void *left, const void *right)
{
    const struct request *a = left, *b = right;
    if (a->count != b->count || a->cut != b->cut || a->of_creation != b->of_creation)
        return FALSE;
    size_t agreed = 0;
    while (agreed < a->count && a->calls[agreed].pc == b->calls[agreed].pc)
        agreed++;
    return agreed == a->count;
}

static void free_request(void *request)
{
    g_free((void *)((struct request *)request)->calls);
    g_free(request);
}

static GHashTable *named_stacks(struct modules *modules)
{
    GHashTable *stacks = g_datalist_get_data(modules_caches(modules), "stacks");
    if (!stacks) {
        stacks = g_hash_table_new_full(hash_request, same_request, free_request,
                                       (GDestroyNotify)stack_unref);
        g_datalist_set_data_full(modules_caches(modules), "stacks", stacks,
                                 (GDestroyNotify)g_hash_table_unref);
    }
    return stacks;
}

static const struct stack *name_stack(struct modules *modules, struct request request)
{
    GHashTable *stacks = named_stacks(modules);
    const struct stack *stack = g_hash_table_lookup(stacks, &request);
    if (stack)
        return stack;

    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    for (size_t i = 0; i < request.count; i++) {
        uint64_t pc = request.calls[i].pc;
        const struct module *module = modules_at(modules, pc);
        if (request.of_creation)
            add_tail_calls(frames, module, pc);
        guint caller = frames->len;
        add_frames(frames, module, pc);
        g_array_index(frames, struct frame, caller).calls_pointer =
            request.of_creation && module && !branch_callee(module, pc);
    }
    stack = stack_new((const struct frame *)frames->data, frames->len, request.cut);
    request.calls = g_memdup2(request.calls, request.count * sizeof *request.calls);
    g_hash_table_insert(stacks, g_memdup2(&request, sizeof request), (void *)stack);
    return stack;
}

const struct stack *symbols_stack(struct modules *modules, const struct call *calls, size_t count,
                                  bool cut)
{
    return name_stack(modules, (struct request){calls, count, cut, .of_creation = false});
}

const struct stack *symbols_creation_stack(struct modules *modules, const struct call *calls,
                                           size_t count, bool cut)
{
    return name_stack(modules, (struct request){calls, count, cut, .of_creation = true});
}

const char *symbols_function(struct modules *modules, uint64_t address)
{
    const struct module *module = modules_at(modules, address);
    return module && image_is_intact(module->image)
               ? function_symbol_at(module, address - module->bias)
               : NULL;
}

char *symbols_variable(struct modules *modules, uint64_t address)
{
    const struct module *module = modules_at(modules, address);
    if (!module || !image_is_intact(module->image))
        return NULL;
    struct symtab *table = names_of(module)->symtab;
    const Elf64_Sym *symbol = symtab_at(table, address - module->bias);
    if (!symbol || symtab_is_function(symbol))
        return NULL;
    g_autofree char *name = demangle_symbol(symtab_name(table, symbol));
    uint64_t offset = address - module->bias - symbol->st_value;
    return offset ? g_strdup_printf("%s+0x%" PRIx64, name, offset) : g_steal_pointer(&name);
}

static bool is_function_named(const struct symtab *table, size_t index, const char *name)
{
    if (!symtab_is_function(&table->symbols[index]))
        return false;
    g_autofree char *plain = demangle_symbol(symtab_name(table, &table->symbols[index]));
    return function_goes_by(plain, name);
}

static bool has_function_symbol(const struct symtab *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++)
        if (is_function_named(table, i, name))
            return true;
    return false;
}

static void add_branches(struct branches *branches, const struct module *module,
                         const struct symtab *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++)
        if (is_function_named(table, i, name))
            branches_add(branches, module, &table->symbols[i]);
}

static const struct branches *branches_of(const struct module *module, const char *name)
{
    struct names *names = names_of(module);
    struct branches *branches = g_hash_table_lookup(names->branches, name);
    if (!branches) {
        branches = branches_new();
        add_branches(branches, module, names->symtab, name);
        add_branches(branches, module, &names->mini, name);
        g_hash_table_insert(names->branches, g_strdup(name), branches);
    }
    return branches;
}

bool symbols_may_be_inlined(struct modules *modules, uint64_t pc, const char *name)
{
    const struct module *module = modules_at(modules, pc);
    return module && image_is_intact(module->image) &&
           !g_array_index(frames_at(module, pc - module->bias), struct frame, 0).file &&
           g_hash_table_contains(branches_of(module, name)->calls,
                                 (void *)branch_callee(module, pc));
}

const char *symbols_callee(struct modules *modules, uint64_t pc)
{
    const struct module *module = modules_at(modules, pc);
    uint64_t callee = module ? branch_callee(module, pc) : 0;
    return callee ? symbols_function(modules, callee + module->bias) : NULL;
}

bool symbols_may_jump_to(struct modules *modules, uint64_t pc, const char *name)
{
    const struct module *module = modules_at(modules, pc);
    if (!module || !image_is_intact(module->image))
        return false;
    const Elf64_Sym *reached = symtab_at(names_of(module)->symtab, pc - module->bias);
    return reached &&
           g_hash_table_contains(branches_of(module, name)->jumps, (void *)reached->st_value);
}

bool symbols_has_function(struct modules *modules, const char *name)
{
    for (size_t i = 0; i < modules_count(modules); i++)
        if (has_function_symbol(names_of(modules_nth(modules, i))->symtab, name) ||
            has_function_symbol(&names_of(modules_nth(modules, i))->mini, name))
            return true;
    for (size_t i = 0; i < modules_count(modules); i++) {
        struct debuginfo *info = debuginfo_of(modules_nth(modules, i));
        if (info && debuginfo_has_function(info, name))
            return true;
    }
    return false;
}
