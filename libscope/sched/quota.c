#include "sched/quota.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Reads up to two numbers. One that is missing, or is "max", is 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2])
{
    char *path, text[64] = "", *rest;
    if (asprintf(&path, "%s/%s", folder, name) >= 0) {
        FILE *file = fopen(path, "re");
        free(path);
        if (file) {
            text[fread(text, 1, sizeof text - 1, file)] = '\0';
            fclose(file);
        }
    }
    numbers[0] = strtoll(text, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int cores_of_group(const char *folder, bool version_2)
{
    long long numbers[2];
    read_numbers(folder, version_2 ? "cpu.max" : "cpu.cfs_quota_us", numbers);
    long long quota = numbers[0], period = numbers[1];
    if (quota > 0 && !version_2) {
        read_numbers(folder, "cpu.cfs_period_us", numbers);
        period = numbers[0];
    }
    return quota > 0 && period > 0 ? (int)MIN((quota - 1) / period + 1, INT_MAX) : INT_MAX;
}

/* A container may see only its own group, as the top folder, which this reaches too. */
static int cores_of_path(const char *mount, const char *group, bool version_2)
{
    char *folder;
    if (asprintf(&folder, "%s%s%s/", mount, version_2 ? "" : "/cpu", group) < 0)
        return INT_MAX;
    int cores = INT_MAX;
    for (char *slash; (slash = strrchr(folder + strlen(mount), '/'));) {
        *slash = '\0';
        int here = cores_of_group(folder, version_2);
        cores = MIN(cores, here);
    }
    free(folder);
    return cores;
}

static bool names_cpu(char *controllers)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

int scope__quota_cores(const char *groups, const char *mount)
{
    FILE *file = fopen(groups, "re");
    if (!file)
        return INT_MAX;
    int cores = INT_MAX;
    char *line = NULL;
    /* Each line is "ID:CONTROLLERS:GROUP", and version 2 names no controllers. */
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        if (!group)
            continue;
        bool version_2 = !*controllers;
        int here =
            version_2 || names_cpu(controllers) ? cores_of_path(mount, group, version_2) : INT_MAX;
        cores = MIN(cores, here);
    }
    free(line);
    fclose(file);
    return cores;
}
