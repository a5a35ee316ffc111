#include "fuzz/patches.h"

#include "fuzz/fuzzer.h"

#include <stdbool.h>
#include <string.h>

enum { WORD = sizeof(uint64_t) };

struct word {
    uint8_t *bytes;
    uint64_t address;
};

struct original {
    uint8_t *bytes;
    uint64_t value;
};

struct patches {
    GPtrArray *groups; /* arrays of struct word; none is empty */
    bool group_begun;
    GArray *originals;
};

struct __attribute__((packed)) choice {
    uint8_t group;
    uint16_t word;
};

/* The last three make links between structures, wherever those happen to lie. */
enum change { SET, SET_HALF, FLIP_BIT, ADD, POINT_AT, POINT_AT_MASKED, COPY, CHANGES };

struct __attribute__((packed)) patch {
    struct choice target;
    uint8_t change;
    union __attribute__((packed)) {
        uint64_t value;
        struct __attribute__((packed)) {
            struct choice other;
            int8_t distance;
        };
    };
};

struct patches *patches_new(void)
{
    struct patches *patches = g_new0(struct patches, 1);
    patches->groups = g_ptr_array_new();
    patches->originals = g_array_new(FALSE, FALSE, sizeof(struct original));
    return patches;
}

void patches_begin_group(struct patches *patches)
{
    patches->group_begun = false;
}

static uint64_t load(const uint8_t *bytes)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

void patches_add_words(struct patches *patches, void *bytes, size_t size, size_t stride,
                       uint64_t address)
{
    uint8_t *first = bytes;
    for (size_t at = 0; at + WORD <= size; at += stride) {
        if (!load(first + at) && !load(first + MAX(at, WORD) - WORD) &&
            !load(first + MIN(at + WORD, size - WORD)))
            continue;
        if (!patches->group_begun)
            g_ptr_array_add(patches->groups, g_array_new(FALSE, FALSE, sizeof(struct word)));
        patches->group_begun = true;
        struct word word = {first + at, address + at};
        g_array_append_val(patches->groups->pdata[patches->groups->len - 1], word);
    }
}

static struct word choose(const struct patches *patches, struct choice choice)
{
    const GArray *group = patches->groups->pdata[choice.group % patches->groups->len];
    return g_array_index(group, struct word, choice.word % group->len);
}

static uint64_t changed(const struct patches *patches, struct patch patch, struct word word)
{
    uint64_t old = load(word.bytes), offset = (uint64_t)patch.distance * WORD;
    struct word other = choose(patches, patch.other);
    switch (patch.change % CHANGES) {
    case SET:
        return patch.value;
    case SET_HALF:
        return patch.value >> 63 ? (uint32_t)old | patch.value << 32
                                 : old >> 32 << 32 | (uint32_t)patch.value;
    case FLIP_BIT:
        return old ^ UINT64_C(1) << patch.value % 64;
    case ADD:
        return old + (offset << patch.other.group % 24);
    case POINT_AT:
        return other.address + offset;
    case POINT_AT_MASKED: /* as malloc hides the links of its lists */
        return (other.address + offset) ^ word.address >> 12;
    default:
        return load(other.bytes);
    }
}

void patches_apply(struct patches *patches, const uint8_t *input, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(struct patch)) {
        struct patch patch = {0};
        memcpy(&patch, input + at, MIN(sizeof patch, size - at));
        struct word word = choose(patches, patch.target);
        struct original original = {word.bytes, load(word.bytes)};
        g_array_append_val(patches->originals, original);
        uint64_t value = changed(patches, patch, word);
        memcpy(word.bytes, &value, sizeof value);
    }
}

void patches_undo(struct patches *patches)
{
    for (guint i = patches->originals->len; i--;) {
        const struct original *original = &g_array_index(patches->originals, struct original, i);
        memcpy(original->bytes, &original->value, sizeof original->value);
    }
    g_array_set_size(patches->originals, 0);
}

/* Changing single bytes would take long to reach a new word, and a run costs milliseconds. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    size_t count = MIN(size / sizeof(struct patch) + 1, max_size / sizeof(struct patch));
    if (!count || g_rand_int_range(random, 0, 4) == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    size_t start = g_rand_int(random) % count * sizeof(struct patch);
    for (size_t at = start; at < start + sizeof(struct patch); at++)
        data[at] = g_rand_int(random);
    return MAX(size, start + sizeof(struct patch));
}
