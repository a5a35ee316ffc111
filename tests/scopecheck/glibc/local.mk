# Tests of glibc's layouts, and pointers that a runtime keeps in disguise.
