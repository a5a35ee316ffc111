/* Comes before each of the shim's files, and after any -D of the user's. Fortified calls would
 * import functions that only glibc has; see sys/libc.h. */
#undef _FORTIFY_SOURCE
