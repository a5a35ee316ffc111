/* libdwfl has this search too, but it goes on to ask debuginfod servers over the network. */
#include "target/symbols/debugfile.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <string.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

enum { MAX_MINI_BYTES = 256 << 20, FIRST_MINI_BYTES = 64 << 10 };

/* How to recognise the right file: by build id or, without one, by checksum. */
struct wanted {
    const char *build_id;
    GElf_Word crc;
    const struct image *image;
};

static bool is_wanted(const struct wanted *wanted, const struct file *file, Elf *elf)
{
    if (!*wanted->build_id)
        return crc32_z(0, file->data, file->size) == wanted->crc;
    const void *id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    char spelled[BUILD_ID_SIZE];
    elf_headers_spell_build_id(spelled, id, (size_t)MAX(size, 0));
    return strcmp(spelled, wanted->build_id) == 0;
}

/* Tries a path as we see it, then as the process does. */
static G_GNUC_PRINTF(3, 4) void try_path(struct debugfile *found, const struct wanted *wanted,
                                         const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    const char *roots[] = {"", wanted->image->root};
    for (size_t i = 0; !found->separate && i < G_N_ELEMENTS(roots) && roots[i]; i++) {
        g_autofree char *rooted = g_strconcat(roots[i], path, NULL);
        const struct file *file = file_map(rooted);
        Elf *elf = file == wanted->image->file ? NULL : file_elf(file);
        if (elf && is_wanted(wanted, file, elf)) {
            found->separate = elf;
            found->separate_file = file;
            found->separate_path = texts_add(wanted->image->texts, path);
        } else {
            file_unref(file);
        }
    }
}

static void try_build_id(struct debugfile *found, const struct wanted *wanted)
{
    if (*wanted->build_id)
        try_path(found, wanted, DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", wanted->build_id,
                 wanted->build_id + 2);
}

static bool has_dwarf(Elf *elf)
{
    GElf_Shdr header;
    return file_find_section(elf, "debug_info", &header) != NULL;
}

/* Every section is inflated at the start, so hide the large ones that we never read. */
static Dwarf *begin_dwarf(Elf *elf, struct inflated *copy)
{
    static const char *const unused[] = {"debug_loc", "debug_loclists", "debug_macro",
                                         "debug_pubnames", "debug_pubtypes"};
    for (size_t i = 0; i < G_N_ELEMENTS(unused); i++) {
        GElf_Shdr header;
        Elf_Scn *section = file_find_section(elf, unused[i], &header);
        header.sh_type = SHT_NOBITS;
        if (section)
            gelf_update_shdr(section, &header);
    }
    *copy = inflated_new(elf);
    return dwarf_begin_elf(copy->elf ?: elf, DWARF_C_READ, NULL);
}

struct debugfile debugfile_open(const struct image *image)
{
    struct debugfile found = {.own = file_elf(image->file)};
    if (has_dwarf(found.own))
        return found;
    struct wanted wanted = {.build_id = image->headers.build_id, .image = image};
    try_build_id(&found, &wanted);
    const char *link = found.own ? dwelf_elf_gnu_debuglink(found.own, &wanted.crc) : NULL;
    if (link) {
        g_autofree char *directory = g_path_get_dirname(image->path);
        try_path(&found, &wanted, "%s/%s", directory, link);
        try_path(&found, &wanted, "%s/.debug/%s", directory, link);
        try_path(&found, &wanted, DEBUG_DIRECTORY "%s/%s", directory, link);
    }
    return found;
}

void debugfile_close(struct debugfile *debugfile)
{
    dwarf_end(debugfile->dwarf);
    dwarf_end(debugfile->shared);
    inflated_clear(&debugfile->dwarf_copy);
    inflated_clear(&debugfile->shared_copy);
    elf_end(debugfile->mini);
    g_free(debugfile->mini_bytes);
    file_unref(debugfile->separate_file);
    file_unref(debugfile->shared_file);
}

bool debugfile_symtab(const struct debugfile *debugfile, struct symtab *table)
{
    return symtab_read(table, debugfile->separate) || symtab_read(table, debugfile->own);
}

/* Returns the size, or 0 if the data are damaged or too large. */
static size_t unpack(const Elf_Data *packed, uint8_t **bytes)
{
    lzma_stream stream = {.next_in = packed->d_buf, .avail_in = packed->d_size};
    lzma_ret state = lzma_stream_decoder(&stream, MAX_MINI_BYTES, 0);
    for (size_t room = FIRST_MINI_BYTES; state == LZMA_OK && room <= MAX_MINI_BYTES; room *= 2) {
        *bytes = g_realloc(*bytes, room);
        stream.next_out = *bytes + stream.total_out;
        stream.avail_out = room - stream.total_out;
        state = lzma_code(&stream, LZMA_FINISH);
    }
    size_t size = state == LZMA_STREAM_END ? stream.total_out : 0;
    lzma_end(&stream);
    return size;
}

bool debugfile_mini_symtab(struct debugfile *debugfile, struct symtab *table)
{
    GElf_Shdr header;
    const Elf_Data *packed =
        elf_rawdata(file_find_section(debugfile->own, ".gnu_debugdata", &header), NULL);
    size_t size = packed && packed->d_buf ? unpack(packed, &debugfile->mini_bytes) : 0;
    debugfile->mini = size ? elf_memory((char *)debugfile->mini_bytes, size) : NULL;
    return gelf_getclass(debugfile->mini) == ELFCLASS64 && symtab_read(table, debugfile->mini);
}

/* dwz moves what several files share into one more, often named relative to them. */
static void attach_shared_part(struct debugfile *debugfile, const char *path,
                               const struct image *image)
{
    const char *name;
    const void *id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(debugfile->dwarf, &name, &id);
    if (size <= 0)
        return;
    char build_id[BUILD_ID_SIZE];
    elf_headers_spell_build_id(build_id, id, (size_t)size);
    struct wanted wanted = {.build_id = build_id, .image = image};
    struct debugfile found = {0};
    g_autofree char *directory = g_path_get_dirname(path);
    try_build_id(&found, &wanted);
    try_path(&found, &wanted, "%s/%s", g_path_is_absolute(name) ? "" : directory, name);
    if (!found.separate)
        return;
    debugfile->shared_file = found.separate_file;
    debugfile->shared = begin_dwarf(found.separate, &debugfile->shared_copy);
    dwarf_setalt(debugfile->dwarf, debugfile->shared);
}

Dwarf *debugfile_dwarf(struct debugfile *debugfile, const struct image *image)
{
    Elf *elf = debugfile->separate ? debugfile->separate : debugfile->own;
    debugfile->dwarf = has_dwarf(elf) ? begin_dwarf(elf, &debugfile->dwarf_copy) : NULL;
    if (debugfile->dwarf)
        attach_shared_part(debugfile, debugfile->separate ? debugfile->separate_path : image->path,
                           image);
    return debugfile->dwarf;
}

Elf_Data *debugfile_line_tables(Dwarf *dwarf)
{
    GElf_Shdr header;
    return elf_getdata(file_find_section(dwarf_getelf(dwarf), "debug_line", &header), NULL);
}
