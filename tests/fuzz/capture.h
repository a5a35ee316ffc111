/* A copy of the running scene.c, with the shim loaded, that a fuzzer may change at will. */
#pragma once

#include "fuzz/patches.h"
#include "target/snapshot.h"

/* Returns once its threads have all blocked. */
GPid scene_start(int arenas);
void scene_end(GPid pid);

struct capture {
    struct snapshot snapshot;
    struct texts *texts; /* of its threads and mappings */
    GArray *mappings;
    GHashTable *pages; /* by address; one that is mapped but absent holds zeroes */
    GArray *written;   /* struct range */
    struct patches *patches;
};

struct capture *capture_take(void);

/* Lets the input change the words of `range`, as part of the current group of patches. */
void capture_expose(struct capture *capture, struct range range);

/* Analyses the copy as the input changes it. */
void capture_fuzz(struct capture *capture, const uint8_t *input, size_t size);
