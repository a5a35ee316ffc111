/* Keeps the notes of abi/wakers.h. */
#pragma once

void wakers_watch(void);

/* To be called before the system call. */
void wakers_note_call(long number, const long *arguments);
