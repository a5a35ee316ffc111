/* libdw's own searches rely on .debug_aranges, which clang omits, and scan a unit from its start
 * for every address without entering namespaces. So we keep indexes of our own. */
#include "target/symbols/debuginfo.h"

#include "base/spans.h"
#include "target/symbols/debugfile.h"
#include "target/symbols/demangle.h"
#include "target/symbols/short_name.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_NESTING = 512, MAX_REFERENCES = 8 };

struct unit {
    Dwarf_Die root;     /* has the ranges and the line table */
    Dwarf_Die content;  /* the same, or the root of the .dwo file that it was split into */
    GArray *functions;  /* spans of Dwarf_Die; NULL until needed */
    GPtrArray *entries; /* owns those */
};

struct debuginfo {
    GPtrArray *units;
    GArray *by_address; /* spans of struct unit */
    GHashTable *names;  /* function names, by the address of their declaration */
    struct texts *texts;
};

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name, Dwarf_Word otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : otherwise;
}

static void add_ranges(GArray *spans, Dwarf_Die *die, void *value)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        spans_add(spans, start, end, value);
}

static void free_unit(void *pointer)
{
    struct unit *unit = pointer;
    g_clear_pointer(&unit->functions, g_array_unref);
    g_clear_pointer(&unit->entries, g_ptr_array_unref);
    g_free(unit);
}

struct debuginfo *debuginfo_new(Dwarf *dwarf, struct texts *texts)
{
    struct debuginfo *info = g_new(struct debuginfo, 1);
    *info = (struct debuginfo){g_ptr_array_new_with_free_func(free_unit), spans_new(),
                               g_hash_table_new(NULL, NULL), texts};
    struct unit unit = {0};
    uint8_t type;
    for (Dwarf_CU *at = NULL;
         dwarf_get_units(dwarf, at, &at, NULL, &type, &unit.root, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        struct unit *kept = g_memdup2(&unit, sizeof unit);
        g_ptr_array_add(info->units, kept);
        add_ranges(info->by_address, &kept->root, kept);
    }
    spans_sort(info->by_address);
    return info;
}

void debuginfo_free(struct debuginfo *info)
{
    if (!info)
        return;
    g_ptr_array_unref(info->units);
    g_array_unref(info->by_address);
    g_hash_table_unref(info->names);
    g_free(info);
}

static Dwarf_Die *unit_content(struct unit *unit)
{
    if (!unit->content.addr) {
        dwarf_cu_info(unit->root.cu, NULL, NULL, NULL, &unit->content, NULL, NULL, NULL);
        if (!unit->content.addr)
            unit->content = unit->root;
    }
    return &unit->content;
}

/* Calls `visit` on each entry with this tag below `parent`, until it returns true. */
static bool search(Dwarf_Die *parent, int tag, bool (*visit)(Dwarf_Die *, void *), void *context,
                   int depth)
{
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return false;
    do {
        if ((dwarf_tag(&die) == tag && visit(&die, context)) ||
            search(&die, tag, visit, context, depth + 1))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static bool index_function(Dwarf_Die *die, void *context)
{
    struct unit *unit = context;
    if (dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges)) {
        Dwarf_Die *entry = g_memdup2(die, sizeof *die);
        g_ptr_array_add(unit->entries, entry);
        add_ranges(unit->functions, die, entry);
    }
    return false;
}

/* Linkers leave the lines of discarded functions at address 0, where a long one reaches over live
 * code, and libdw then sorts the two together. Move them far away before it reads them. */
static void move_discarded_lines(struct unit *unit)
{
    static const uint8_t set_to_zero[3 + sizeof(uint64_t)] = {0, 9, DW_LNE_set_address};
    const Elf_Data *tables = debugfile_line_tables(dwarf_cu_getdwarf(unit->root.cu));
    Dwarf_Word offset = number_of(&unit->root, DW_AT_stmt_list, SIZE_MAX);
    uint32_t length;
    if (!tables || offset > tables->d_size || tables->d_size - offset < sizeof length)
        return;
    uint8_t *at = (uint8_t *)tables->d_buf + offset;
    memcpy(&length, at, sizeof length);
    const uint8_t *end = at + MIN(sizeof length + length, tables->d_size - offset);
    while ((at = memmem(at, end - at, set_to_zero, sizeof set_to_zero))) {
        at += sizeof set_to_zero;
        at[-1] = 0x40; /* the address's highest byte */
    }
}

static Dwarf_Die *function_at(struct unit *unit, uint64_t address)
{
    if (!unit->functions) {
        move_discarded_lines(unit);
        unit->functions = spans_new();
        unit->entries = g_ptr_array_new_with_free_func(g_free);
        search(unit_content(unit), DW_TAG_subprogram, index_function, unit, 0);
        spans_sort(unit->functions);
    }
    const struct span *span = spans_find(unit->functions, address, NULL);
    return span ? span->value : NULL;
}

/* The entry that stands in the function's namespace or class. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute attribute;
    for (int i = 0; i < MAX_REFERENCES; i++)
        if (!(dwarf_attr(&die, DW_AT_abstract_origin, &attribute) ||
              dwarf_attr(&die, DW_AT_specification, &attribute)) ||
            !dwarf_formref_die(&attribute, &die))
            break;
    return die;
}

/* Entries do not know their parents, but they lie in order: after one, and before its sibling. */
static bool child_towards(Dwarf_Die *parent, const Dwarf_Die *target, Dwarf_Die *child)
{
    if (dwarf_child(parent, child) != 0)
        return false;
    for (Dwarf_Die next; dwarf_siblingof(child, &next) == 0 && next.addr <= target->addr;)
        *child = next;
    return child->addr < target->addr;
}

static const char *function_name(struct debuginfo *info, Dwarf_Die *function, int depth);

/* gcc gives no mangled name to C++ functions that are private to a file, lambdas among them. */
static char *qualify(struct debuginfo *info, Dwarf_Die *declaration, const char *name, int depth)
{
    GString *text = g_string_new(NULL);
    Dwarf_Die scope, child;
    bool inside = dwarf_diecu(declaration, &scope, NULL, NULL) != NULL;
    const char *enclosing = NULL; /* qualifies its local classes, not its outlined parts */
    for (; inside && child_towards(&scope, declaration, &child); scope = child) {
        int tag = dwarf_tag(&child);
        const char *part = dwarf_diename(&child);
        if (tag == DW_TAG_subprogram) {
            enclosing = function_name(info, &child, depth + 1);
            g_string_truncate(text, 0);
        } else if (tag == DW_TAG_namespace) {
            g_string_append_printf(text, "%s::", part ? part : "(anonymous namespace)");
        } else if (tag != DW_TAG_lexical_block) {
            if (enclosing)
                g_string_printf(text, "%s::", g_steal_pointer(&enclosing));
            const char *unnamed = g_str_has_prefix(name, "operator()") ? "{lambda}" : "{unnamed}";
            g_string_append_printf(text, "%s::", part ? part : unnamed);
        }
    }
    return g_string_free(g_string_append(text, name), FALSE);
}

static bool is_in_c(Dwarf_Die *die)
{
    Dwarf_Die unit;
    int language = dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL));
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

const char *debuginfo_symbol(Dwarf_Die *function)
{
    return string_of(function, DW_AT_linkage_name)
               ?: string_of(function, DW_AT_MIPS_linkage_name) ?: string_of(function, DW_AT_name);
}

static const char *function_name(struct debuginfo *info, Dwarf_Die *function, int depth)
{
    Dwarf_Die declaration = declaration_of(*function);
    const char *known = g_hash_table_lookup(info->names, declaration.addr);
    if (known || depth > MAX_REFERENCES)
        return known;

    const char *name = string_of(function, DW_AT_name);
    const char *symbol = debuginfo_symbol(function);
    g_autofree char *full = symbol ? demangle(symbol) : NULL;
    if (!full && name && !is_in_c(&declaration))
        full = qualify(info, &declaration, name, depth);
    known = texts_add(info->texts, full ? full : name);
    g_hash_table_insert(info->names, declaration.addr, (void *)known);
    return known;
}

const char *debuginfo_name(struct debuginfo *info, Dwarf_Die *function)
{
    return function_name(info, function, 0);
}

static const char *full_path(struct debuginfo *info, struct unit *unit, const char *path)
{
    const char *directory = string_of(&unit->root, DW_AT_comp_dir);
    if (directory && !g_path_is_absolute(directory))
        directory = NULL;
    if (!path || (!directory && !g_path_is_absolute(path)))
        return texts_add(info->texts, path);
    g_autofree char *full = g_canonicalize_filename(path, directory);
    return texts_add(info->texts, full);
}

static struct frame place_of_address(struct debuginfo *info, struct unit *unit, uint64_t address)
{
    Dwarf_Line *line = dwarf_getsrc_die(&unit->root, address);
    struct frame frame = {.file = full_path(info, unit, dwarf_linesrc(line, NULL, NULL))};
    dwarf_lineno(line, &frame.line);
    return frame;
}

static struct frame place_of_call(struct debuginfo *info, struct unit *unit, Dwarf_Die *call)
{
    struct frame frame = {.line = (int)number_of(call, DW_AT_call_line, 0)};
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(&unit->root, &files, NULL) == 0)
        frame.file =
            full_path(info, unit,
                      dwarf_filesrc(files, number_of(call, DW_AT_call_file, SIZE_MAX), NULL, NULL));
    return frame;
}

/* Finds the call inlined directly into `scope`, perhaps within blocks, that holds `address`. */
static bool inlined_call_at(Dwarf_Die *scope, uint64_t address, Dwarf_Die *call, int depth)
{
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
            *call = die;
            return true;
        }
        /* A block's own ranges may be missing. */
        if (tag == DW_TAG_lexical_block && inlined_call_at(&die, address, call, depth + 1))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static void add_frames(struct debuginfo *info, struct unit *unit, Dwarf_Die *function,
                       uint64_t address, GArray *frames, int depth)
{
    Dwarf_Die call;
    bool calls = inlined_call_at(function, address, &call, depth);
    if (calls)
        add_frames(info, unit, &call, address, frames, depth + 1);
    struct frame frame =
        calls ? place_of_call(info, unit, &call) : place_of_address(info, unit, address);
    frame.function = function_name(info, function, 0);
    frame.inlined = depth > 0;
    /* Rust's "{async_fn#0}" and "{async_block#0}", whose symbols are those of closures. */
    frame.of_coroutine = g_str_has_prefix(string_of(function, DW_AT_name) ?: "", "{async_");
    g_array_append_val(frames, frame);
}

/* Stores the function's unit; or, if there is no function, any unit that covers the address. */
static Dwarf_Die *find_function(struct debuginfo *info, uint64_t address, struct unit **unit)
{
    const struct span *first = spans_find(info->by_address, address, NULL);
    for (const struct span *at = first; at; at = spans_find(info->by_address, address, at)) {
        Dwarf_Die *function = function_at(*unit = at->value, address);
        if (function)
            return function;
    }
    *unit = first ? first->value : NULL;
    return NULL;
}

void debuginfo_frames(struct debuginfo *info, uint64_t address, GArray *frames)
{
    struct unit *unit;
    Dwarf_Die *function = find_function(info, address, &unit);
    if (function) {
        add_frames(info, unit, function, address, frames, 0);
    } else if (unit) { /* assembly, or a missing .dwo file */
        struct frame frame = place_of_address(info, unit, address);
        g_array_append_val(frames, frame);
    }
}

void debuginfo_visit_function(struct debuginfo *info, uint64_t address, int tag,
                              bool (*visit)(Dwarf_Die *, void *), void *context)
{
    struct unit *unit;
    Dwarf_Die *function = find_function(info, address, &unit);
    if (function)
        search(function, tag, visit, context, 0);
}

bool debuginfo_is_tail_call(Dwarf_Die *site)
{
    return dwarf_hasattr(site, DW_AT_call_tail_call) || dwarf_hasattr(site, DW_AT_GNU_tail_call);
}

struct query {
    struct debuginfo *info;
    const char *name;
};

static bool has_name(Dwarf_Die *function, void *context)
{
    const struct query *query = context;
    /* Demangling is slow, so first ask whether the bare name is part of the one that is wanted. */
    const char *bare = string_of(function, DW_AT_name);
    return bare && memmem(query->name, strlen(query->name), bare, strcspn(bare, "<{")) &&
           function_goes_by(function_name(query->info, function, 0), query->name);
}

static bool is_code_named(Dwarf_Die *function, void *query)
{
    return (dwarf_hasattr(function, DW_AT_low_pc) || dwarf_hasattr(function, DW_AT_ranges)) &&
           (has_name(function, query) ||
            search(function, DW_TAG_inlined_subroutine, has_name, query, 0));
}

bool debuginfo_has_function(struct debuginfo *info, const char *name)
{
    struct query query = {info, name};
    for (size_t i = 0; i < info->units->len; i++)
        if (search(unit_content(info->units->pdata[i]), DW_TAG_subprogram, is_code_named, &query,
                   0))
            return true;
    return false;
}
