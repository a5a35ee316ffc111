/* The check at exit, however the program leaves. */
#pragma once

void exit_init(void);

/* For a program that is about to leave without running its exit handlers. May return. */
void exit_check_now(int status);

/* In a fork child. */
void exit_reset(void);
