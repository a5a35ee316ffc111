/* The check at exit, however the program leaves. */
#pragma once

void exit_init(void);

/* For a program that is about to leave without running its exit handlers. If it returns, that
 * is with the status to leave with. */
int exit_check_now(int status);

/* Without a launcher: says on stderr why there was no check, and returns the status for that. */
int exit_status_unchecked(int status, const char *cause);

/* In a fork child. */
void exit_reset(void);
