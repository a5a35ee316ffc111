AC_DEFUN([SCOPE_CONFIGURE_LIBSCOPE], [
dnl Only for its header: libscope loads libunwind at the first panic, and never links it.
SCOPE_REQUIRE_MODULE([UNWIND], [libunwind], [libunwind-dev])
AC_CONFIG_FILES([libscope/libscope.pc])
])
