#include "cli/program.h"

#include "target/error.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The loader ignores LD_PRELOAD for a program that gains privileges. */
static const char *privilege_obstacle(const char *path)
{
    struct stat file;
    struct statvfs filesystem;
    if (stat(path, &file) != 0 || statvfs(path, &filesystem) != 0 || filesystem.f_flag & ST_NOSUID)
        return NULL;
    if (file.st_mode & S_ISUID && file.st_uid != getuid())
        return "it is setuid, so the shim cannot be preloaded";
    if (file.st_mode & S_ISGID && file.st_mode & S_IXGRP && file.st_gid != getgid())
        return "it is setgid, so the shim cannot be preloaded";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "it has file capabilities, so the shim cannot be preloaded";
    return NULL;
}

bool program_is_32_bit(const char *path)
{
    char identity[EI_NIDENT];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool whole = read(fd, identity, sizeof identity) == sizeof identity;
    close(fd);
    return whole && memcmp(identity, ELFMAG, SELFMAG) == 0 && identity[EI_CLASS] == ELFCLASS32;
}

static const char *elf_obstacle(Elf *elf, const char *path)
{
    GElf_Ehdr header;
    GElf_Phdr segment;
    if (!gelf_getehdr(elf, &header))
        return NULL; /* a script */
    if (program_is_32_bit(path))
        return "it is a 32-bit program, so the shim cannot be preloaded";
    bool dynamic = strstr(path, "/ld-linux"); /* the loader itself, run as a program */
    for (int i = 0; i < header.e_phnum; i++)
        dynamic |= gelf_getphdr(elf, i, &segment) && segment.p_type == PT_INTERP;
    return dynamic ? privilege_obstacle(path)
                   : "it is statically linked, so the shim cannot be preloaded";
}

const char *program_obstacle(const char *name)
{
    g_autofree char *path = g_find_program_in_path(name);
    if (!path)
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return privilege_obstacle(path);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    const char *obstacle = elf_obstacle(elf, path);
    elf_end(elf);
    close(fd);
    return obstacle;
}

/* LD_PRELOAD is split at these. */
static const char separators[] = " :";

/* The same file by way of a link to its folder. The link stays, for descendants that outlive us. */
static char *alias_in_cache(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, folder, -1);
    g_autofree char *cache = g_build_filename(g_get_user_cache_dir(), "scopecheck", NULL);
    g_autofree char *link = g_build_filename(cache, name, NULL);
    if (strpbrk(link, separators) || g_mkdir_with_parents(cache, 0755) != 0 ||
        (symlink(folder, link) != 0 && errno != EEXIST))
        return NULL;
    g_autofree char *target = g_file_read_link(link, NULL);
    return g_strcmp0(target, folder) == 0 ? g_strconcat(link, strrchr(path, '/'), NULL) : NULL;
}

char *program_find_shim(GError **error)
{
    static const char *const places[] = {".libs" /* in the build tree */, BINDIR_TO_LIBDIR};
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return NULL;
    g_autofree char *directory = g_path_get_dirname(self);
    g_autofree char *path = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(places) && (!path || access(path, R_OK) != 0); i++) {
        g_autofree char *relative = g_build_filename(places[i], "libscopecheck.so.0", NULL);
        g_free(path);
        path = g_canonicalize_filename(relative, directory);
    }
    if (access(path, R_OK) != 0) {
        g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED, "cannot find the shim at %s", path);
        return NULL;
    }
    char *usable = strpbrk(path, separators) ? alias_in_cache(path) : g_strdup(path);
    if (!usable)
        g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED,
                    "cannot preload %s: LD_PRELOAD cannot hold a space or a colon, so set "
                    "XDG_CACHE_HOME to a writable folder without them",
                    path);
    return usable;
}
