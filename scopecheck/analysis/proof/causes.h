/* Says why each stuck thread is stuck, and which are only behind another. */
#pragma once

#include "analysis/reach/areas.h"

/* Sets `reason`, `depth`, `place` and `lost_owner` for each candidate that cannot run. `areas` is
 * NULL if memory was not divided into blocks. */
void causes_find(struct process *process, const GArray *areas);
