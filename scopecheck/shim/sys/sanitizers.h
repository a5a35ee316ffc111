/* The shim's constructor runs before the sanitizers' own, yet calls functions that they intercept.
 */
#pragma once

/* NULL unless the program has TSan. */
__attribute__((weak)) void __tsan_init(void);

/* Each starts its sanitizer if the program has that. Call both before any such function. */
void sanitizers_start_asan(void);
void sanitizers_start_tsan(void);
