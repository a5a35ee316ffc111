/* The parts of the two real jobs that are the same under every scheduler. jobs.go repeats them. */
#include "workload.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void list_directory(const char *path, void (*visit)(void *group, char *child, bool directory),
                    void *group)
{
    DIR *directory = opendir(path);
    if (!directory)
        abort();
    for (struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_name[0] == '.' || (entry->d_type != DT_DIR && entry->d_type != DT_REG))
            continue;
        char *child;
        if (asprintf(&child, "%s/%s", path, entry->d_name) < 0)
            abort();
        visit(group, child, entry->d_type == DT_DIR);
    }
    closedir(directory);
}

/* FNV-1a. */
void hash_file(const char *path)
{
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        abort();
    uint32_t hash = 2166136261;
    unsigned char buffer[16384];
    for (ssize_t length; (length = read(fd, buffer, sizeof buffer)) > 0;)
        for (ssize_t i = 0; i < length; i++)
            hash = (hash ^ buffer[i]) * 16777619;
    close(fd);
    __atomic_fetch_add(&cells[0], hash, __ATOMIC_RELAXED);
}

bool echo_once(int connection)
{
    char buffer[4096];
    ssize_t length = read(connection, buffer, sizeof buffer);
    return length > 0 && write(connection, buffer, (size_t)length) == length;
}
