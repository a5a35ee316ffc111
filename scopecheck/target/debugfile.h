/* Finds an image's symbols and DWARF, in it or in a separate file on this machine. */
#pragma once

#include "target/image.h"

#include <elfutils/libdw.h>

struct debugfile {
    Elf *own, *separate; /* either may be NULL */
    const char *separate_path;
};

struct debugfile debugfile_open(const struct image *image);

/* The full symbol table; false if it was stripped. */
bool debugfile_symtab(const struct debugfile *debugfile, struct symtab *table);

/* NULL if there is none. */
Dwarf *debugfile_dwarf(const struct debugfile *debugfile, const struct image *image);

/* The line tables as libdw will read them, which may be edited; or NULL. */
Elf_Data *debugfile_line_tables(Dwarf *dwarf);
