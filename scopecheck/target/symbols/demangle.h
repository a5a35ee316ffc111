/* Linkers' names in, programmers' names out. Results are freed with g_free. */
#pragma once

/* A C++ or Rust name, qualified, without parameters, ABI tags or hash; NULL if it is neither. */
char *demangle(const char *name);

/* Any symbol's name in the source: also without its version or a suffix such as ".cold". */
char *demangle_symbol(const char *name);
