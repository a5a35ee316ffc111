AC_DEFUN([SCOPE_CONFIGURE_LIBSCOPE], [
dnl Only for its header: libscope loads libunwind at the first panic, and never links it.
PKG_CHECK_MODULES([UNWIND], [libunwind], [have_unwind=yes], [have_unwind=no])
dnl In a cross build, pkg-config may have answered with the headers of the build machine's CPU.
AS_IF([test "$have_unwind" = yes],
    [saved_CPPFLAGS=$CPPFLAGS
     CPPFLAGS="$CPPFLAGS $UNWIND_CFLAGS"
     AC_CHECK_HEADER([libunwind.h], [], [have_unwind=no UNWIND_CFLAGS=], [ ])
     CPPFLAGS=$saved_CPPFLAGS])
AS_IF([test "$have_unwind" = no],
    [AC_MSG_WARN([without the package libunwind-dev, panics in libscope have no stack trace])])
AM_CONDITIONAL([HAVE_UNWIND], [test "$have_unwind" = yes])
dnl The file in libscope/arch/. The compiler is asked, because a flag such as -m32 changes the CPU.
AC_CHECK_DECL([__x86_64__], [LIBSCOPE_ARCH=x86_64],
    [AC_CHECK_DECL([__aarch64__], [LIBSCOPE_ARCH=aarch64], [LIBSCOPE_ARCH=generic])])
AS_IF([test "$LIBSCOPE_ARCH" = generic], [FENV_LIBS=-lm], [FENV_LIBS=])
AC_SUBST([LIBSCOPE_ARCH])
AC_SUBST([FENV_LIBS])
AC_CONFIG_FILES([libscope/libscope.pc])
])
