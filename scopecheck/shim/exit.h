/* The check at exit, however the program leaves. */
#pragma once

void exit_init(void);

/* In a fork child. */
void exit_reset(void);
