/* Files whose names come from the target, and so may be anything: a FIFO, a device, a lie. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

struct file {
    uint8_t *data;
    size_t size;
    struct stat status;
};

/* Maps a regular file until we exit, once however often and by whatever name it is asked for. NULL
 * with errno set. If the file shrinks later, what it lost reads as zeros. */
const struct file *file_map(const char *path);
