/* Reads a fuzzer's input as a list of changes to the words of something real. Random bytes would
 * never get past the first check of a heap or a core. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct patches;

struct patches *patches_new(void);

/* Starts a group of words. Each group is as likely to be patched as any other, whatever its size.
 */
void patches_begin_group(struct patches *patches);

/* Adds to it the words, `stride` bytes apart, that are not zero or lie next to one that is not.
 * `address` is what a pointer to `bytes` looks like in the data. */
void patches_add_words(struct patches *patches, void *bytes, size_t size, size_t stride,
                       uint64_t address);

void patches_apply(struct patches *patches, const uint8_t *input, size_t size);
void patches_undo(struct patches *patches);
