/* The shim's constructor runs before the sanitizers' own, yet calls functions that they intercept.
 */
#pragma once

/* Starts those that the program has. Call it before any such function. */
void sanitizers_start(void);
