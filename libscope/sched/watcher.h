/* The thread that fires alarms, and adds workers when jobs block where the library cannot see. */
#pragma once

#include "base/parker.h"

extern struct parker scope__watcher_parker;
