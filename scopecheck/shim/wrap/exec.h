#pragma once

/* Makes the system call execve or execveat for a program that asks for it by number. */
long exec_by_number(long number, long *arguments);
