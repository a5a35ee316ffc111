AC_DEFUN([SCOPE_CONFIGURE_LIBSCOPE], [
dnl Only for its header: libscope loads libunwind at the first panic, and never links it.
PKG_CHECK_MODULES([UNWIND], [libunwind], [have_unwind=yes],
    [have_unwind=no
     AC_MSG_WARN([without the package libunwind-dev, panics in libscope have no stack trace])])
AM_CONDITIONAL([HAVE_UNWIND], [test "$have_unwind" = yes])
dnl libscope/fp_mode.h needs libm only where it has no instructions of its own.
AS_CASE([$host_cpu], [x86_64 | aarch64], [FENV_LIBS=], [FENV_LIBS=-lm])
AC_SUBST([FENV_LIBS])
AC_CONFIG_FILES([libscope/libscope.pc])
])
