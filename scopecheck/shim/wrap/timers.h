/* Tells the launcher of the program's alarm, which may yet wake a program that seems to hang. */
#pragma once

/* Call it whenever the alarm may have been set or cancelled. It survives an exec. */
void timers_note(void);

/* In a fork child, which does not inherit the alarm. */
void timers_reset(void);
