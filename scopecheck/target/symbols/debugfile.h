/* Finds an image's symbols and DWARF, in it or in a separate file on this machine. */
#pragma once

#include "target/elf/image.h"
#include "target/symbols/inflated.h"

#include <elfutils/libdw.h>

struct debugfile {
    /* Any of these may be NULL. */
    Elf *own, *separate;
    const struct file *separate_file, *shared_file;
    const char *separate_path;
    Dwarf *dwarf, *shared;
    struct inflated dwarf_copy, shared_copy;
    Elf *mini;
    uint8_t *mini_bytes;
};

struct debugfile debugfile_open(const struct image *image);
void debugfile_close(struct debugfile *debugfile);

/* The full symbol table; false if it was stripped. */
bool debugfile_symtab(const struct debugfile *debugfile, struct symtab *table);

/* The table in MiniDebugInfo, which Fedora and its kin leave in stripped files: an ELF file,
 * compressed with xz, with the functions that are not exported. False if there is none. */
bool debugfile_mini_symtab(struct debugfile *debugfile, struct symtab *table);

/* NULL if there is none. Call it once; it lasts until debugfile_close. */
Dwarf *debugfile_dwarf(struct debugfile *debugfile, const struct image *image);

/* The line tables as libdw will read them, which may be edited; or NULL. */
Elf_Data *debugfile_line_tables(Dwarf *dwarf);
