#include "target/elf/module_bytes.h"

#include "target/elf/image.h"

#include <string.h>

struct match {
    const char *after; /* or NULL */
    size_t available;
};

/* memmem goes by a pattern's end, and crawls through code if that is zeros, as in an operand. */
static const char *find(const char *bytes, size_t length, const char *wanted, size_t size)
{
    if (wanted[size - 1])
        return memmem(bytes, length, wanted, size);
    const char *end = bytes + length;
    for (const char *at = bytes; (at = memchr(at, *wanted, end - at)); at++)
        if ((size_t)(end - at) >= size && memcmp(at, wanted, size) == 0)
            return at;
    return NULL;
}

static struct match search(const struct image *image, const void *wanted, size_t size)
{
    const struct elf_headers *headers = &image->headers;
    /* Backwards, since constant data follows the code and is much shorter. */
    for (size_t i = headers->count; i--;) {
        const Elf64_Phdr *segment = &headers->segments[i];
        if (segment->p_type != PT_LOAD || segment->p_flags & PF_W)
            continue;
        size_t length;
        const char *bytes = image_bytes(image, segment->p_vaddr, &length);
        const char *start = bytes ? find(bytes, length, wanted, size) : NULL;
        if (start)
            return (struct match){start + size, bytes + length - (start + size)};
    }
    return (struct match){0};
}

/* Every glance asks the same questions, and a module may be a hundred megabytes long. */
const char *module_bytes_after(const struct module *module, const void *wanted, size_t size,
                               size_t *available)
{
    struct image *image = module->image;
    if (!image->searches)
        image->searches = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                (GDestroyNotify)g_bytes_unref, g_free);
    g_autoptr(GBytes) key = g_bytes_new(wanted, size);
    struct match *match = g_hash_table_lookup(image->searches, key);
    if (!match) {
        match = g_new(struct match, 1);
        *match = search(image, wanted, size);
        g_hash_table_insert(image->searches, g_bytes_ref(key), match);
    }
    *available = match->available;
    return match->after;
}

uint64_t module_code_at(const struct module *module, uint64_t address)
{
    uint64_t code = 0;
    size_t available;
    const void *bytes = image_bytes(module->image, address - module->bias, &available);
    if (bytes)
        memcpy(&code, bytes, MIN(available, sizeof code));
    return code;
}
