/* A core dump, from the kernel or from gcore, as a snapshot. */
#pragma once

#include "target/snapshot.h"

struct snapshot *core_open(const char *path, GError **error);
void core_close(struct snapshot *snapshot);
