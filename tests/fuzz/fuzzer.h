/* What libFuzzer calls. A fault is a crash, a leak, a hang, a huge allocation or a false g_assert.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
