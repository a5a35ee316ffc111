#include "target/image.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_REBUILT_SIZE = 1 << 30, MAX_PADDING = 16 << 20 };

static const char deleted[] = " (deleted)";

bool image_is_deleted(const struct mapping *mapping)
{
    return g_str_has_suffix(mapping->path, deleted);
}

const char *image_path(const struct mapping *mapping)
{
    g_autoptr(GString) path = g_string_new(mapping->path);
    if (image_is_deleted(mapping))
        g_string_truncate(path, path->len - strlen(deleted));
    g_string_replace(path, "\\012", "\n", 0);
    return g_intern_string(path->str);
}

const void *image_bytes(const struct image *image, uint64_t address, size_t *available)
{
    *available = 0;
    const Elf64_Phdr *segment = layout_segment_at(&image->layout, address);
    if (!segment)
        return NULL;
    uint64_t offset = address - segment->p_vaddr + segment->p_offset;
    if (offset >= image->size)
        return NULL;
    *available = MIN(segment->p_offset + segment->p_filesz, image->size) - offset;
    return image->data + offset;
}

/* Images by their struct file or, if rebuilt, by their interned build id or checksum. */
static GHashTable *known_images(void)
{
    static GHashTable *images;
    if (!images)
        images = g_hash_table_new(NULL, NULL);
    return images;
}

static struct image *keep(const void *key, const struct image *draft, uint64_t bias)
{
    struct image *image = g_memdup2(draft, sizeof *draft);
    image_read_dynamic(image, bias);
    g_hash_table_insert(known_images(), (void *)key, image);
    return image;
}

static struct image *from_file(const char *path, const struct mapping *mapping,
                               const struct image *wanted)
{
    const struct file *file = file_map(path);
    struct image draft = {.file = file, .path = wanted->path, .root = wanted->root};
    if (!file || !layout_from_bytes(&draft.layout, file->data, file->size) ||
        !layout_same_build(&draft.layout, &wanted->layout))
        return NULL;
    /* Not the device too: on overlayfs and btrfs, stat and /proc/PID/maps disagree about it. */
    if (!draft.layout.build_id && mapping->inode && mapping->inode != file->status.st_ino)
        return NULL;
    draft.data = file->data;
    draft.size = file->size;
    struct image *image = g_hash_table_lookup(known_images(), file);
    return image ? image : keep(file, &draft, 0);
}

static struct image *from_any_file(pid_t pid, const struct mapping *mapping,
                                   const struct image *wanted)
{
    if (!pid)
        return from_file(wanted->path, mapping, wanted);
    g_autofree char *in_root = g_strconcat(wanted->root, wanted->path, NULL);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *privileged = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
                                                  mapping->range.start, mapping->range.end);
    /* After chroot, the path is as we see it; in another mount namespace, as the process does. */
    const char *paths[] = {in_root, wanted->path, program, privileged};
    struct image *image = NULL;
    for (size_t i = 0; !image && i < G_N_ELEMENTS(paths); i++)
        image = from_file(paths[i], mapping, wanted);
    return image;
}

/* Unwind tables and dynamic symbols lie in these; the program's variables are of no use here. */
static bool is_worth_copying(const Elf64_Phdr *segment)
{
    return (segment->p_type == PT_DYNAMIC ||
            (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))) &&
           (segment->p_offset | segment->p_filesz) < MAX_REBUILT_SIZE;
}

/* Headers may claim anything. A real segment is mapped, and lies about as far into the file as into
 * the module, or less. */
static bool can_copy(const struct memory *memory, uint64_t bias, const struct layout *layout,
                     const Elf64_Phdr *segment)
{
    return is_worth_copying(segment) && range_contains(layout->extent, segment->p_vaddr) &&
           segment->p_offset <= segment->p_vaddr - layout->extent.start + MAX_PADDING &&
           memory_mapping_at(memory, bias + segment->p_vaddr + segment->p_filesz - 1);
}

static struct image *from_memory(const struct memory *memory, uint64_t bias, struct image *draft)
{
    const char *key = draft->layout.build_id;
    struct image *image = g_hash_table_lookup(known_images(), key);
    if (image)
        return image;

    const Elf64_Phdr *first = draft->layout.segments, *end = first + draft->layout.count;
    for (const Elf64_Phdr *at = first; at < end; at++)
        if (can_copy(memory, bias, &draft->layout, at))
            draft->size = MAX(draft->size, at->p_offset + at->p_filesz);
    uint8_t *data = g_try_malloc0(draft->size);
    size_t copied = 0;
    bool whole = data != NULL;
    for (const Elf64_Phdr *at = first; data && at < end; at++) {
        if (!is_worth_copying(at))
            continue;
        size_t count =
            can_copy(memory, bias, &draft->layout, at)
                ? memory_read(memory, bias + at->p_vaddr, data + at->p_offset, at->p_filesz)
                : 0;
        whole &= count == at->p_filesz;
        copied = MAX(copied, count ? at->p_offset + count : 0);
    }
    draft->size = copied;

    if (!key || !whole) {
        g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
        g_checksum_update(sum, (const guchar *)first, (const char *)end - (const char *)first);
        g_checksum_update(sum, data, (gssize)copied);
        key = g_intern_string(g_checksum_get_string(sum));
        image = g_hash_table_lookup(known_images(), key);
    }
    if (image) {
        g_free(data);
        return image;
    }
    draft->data = data;
    return keep(key, draft, bias);
}

struct image *image_find(const struct memory *memory, pid_t pid, const struct mapping *mapping,
                         const struct layout *layout)
{
    g_autofree char *root = pid ? g_strdup_printf("/proc/%d/root", pid) : NULL;
    struct image wanted = {
        .layout = *layout, .path = image_path(mapping), .root = g_intern_string(root)};
    struct image *image = wanted.path[0] == '/' ? from_any_file(pid, mapping, &wanted) : NULL;
    if (!image)
        image = from_memory(memory, mapping->range.start - layout->extent.start, &wanted);
    image->root = wanted.root; /* the process that first led to it may have gone */
    return image;
}

bool image_is_intact(const struct image *image)
{
    struct layout present;
    return !image->file || (layout_from_bytes(&present, image->data, image->size) &&
                            layout_same_build(&present, &image->layout));
}
