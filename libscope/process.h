/* Loading, fork and unloading. */
#pragma once

/* Call once, before the pool is first used. */
void process_init(void);
