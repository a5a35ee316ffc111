#include "abi/obstacle.h"

#include "base/digits.h"
#include "base/prefix.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALL(number, ...) call(number, (const long[6]){__VA_ARGS__})

/* The kernel's own limits on "#!" lines: their length, and how deep they nest. */
enum { LINE_SIZE = 256, MAX_INTERPRETERS = 5 };

/* The header of the file that this code is linked into. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

union head {
    ElfW(Ehdr) elf;
    char line[LINE_SIZE + 1];
};

/* The loader ignores LD_PRELOAD for a program that gains privileges. */
static enum obstacle find_privilege(system_call *call, int fd, const struct stat *file)
{
    enum obstacle obstacle = OBSTACLE_NONE;
    long user = CALL(SYS_getuid, 0);
    if (file->st_mode & S_ISUID && file->st_uid != user)
        obstacle = OBSTACLE_SETUID;
    else if (file->st_mode & S_ISGID && file->st_mode & S_IXGRP &&
             file->st_gid != CALL(SYS_getgid, 0))
        obstacle = OBSTACLE_SETGID;
    else if (user != 0 && CALL(SYS_fgetxattr, fd, (long)"security.capability") > 0)
        obstacle = OBSTACLE_CAPABILITIES;

    struct statfs mount = {0};
    bool ignored =
        obstacle && CALL(SYS_fstatfs, fd, (long)&mount) == 0 && mount.f_flags & ST_NOSUID;
    return ignored ? OBSTACLE_NONE : obstacle;
}

/* Of the files that name no loader, only a loader itself, run as a program, has a soname. */
static bool has_soname(system_call *call, int fd, const ElfW(Phdr) * dynamic)
{
    ElfW(Dyn) entry = {0};
    for (size_t at = 0; at < dynamic->p_filesz; at += sizeof entry)
        if (CALL(SYS_pread64, fd, (long)&entry, sizeof entry, (long)(dynamic->p_offset + at)) <=
                0 ||
            entry.d_tag == DT_NULL || entry.d_tag == DT_SONAME)
            break;
    return entry.d_tag == DT_SONAME;
}

static bool is_static(system_call *call, int fd, const ElfW(Ehdr) * header)
{
    ElfW(Phdr) segment = {0}, dynamic = {0};
    for (size_t i = 0; i < header->e_phnum; i++) {
        long offset = (long)(header->e_phoff + i * sizeof segment);
        if (CALL(SYS_pread64, fd, (long)&segment, sizeof segment, offset) != sizeof segment ||
            segment.p_type == PT_INTERP)
            return false;
        if (segment.p_type == PT_DYNAMIC)
            dynamic = segment;
    }
    return !has_soname(call, fd, &dynamic);
}

static enum obstacle find_in_file(system_call *call, int fd, const struct stat *file,
                                  const union head *head)
{
    bool elf = head->line[0] == ELFMAG0 && head->line[1] == ELFMAG1;
    if (elf && head->elf.e_ident[EI_CLASS] == ELFCLASS32)
        return OBSTACLE_32_BIT;
    if (elf && head->elf.e_machine != own_header.e_machine)
        return OBSTACLE_OTHER_CPU;
    return elf && is_static(call, fd, &head->elf) ? OBSTACLE_STATIC
                                                  : find_privilege(call, fd, file);
}

/* qemu-user, as opposed to qemu-system and the tools. */
static bool is_emulator(const char *path)
{
    static const char processors[][12] = {
        "aarch64", "alpha", "arm", "hexagon", "hppa",  "i386", "loongarch", "m68k",   "microblaze",
        "mips",    "or1k",  "ppc", "riscv",   "s390x", "sh4",  "sparc",     "x86_64", "xtensa"};
    const char *rest = after_prefix(last_component(path), "qemu-");
    for (size_t i = 0; rest && i < sizeof processors / sizeof *processors; i++)
        if (after_prefix(rest, processors[i]))
            return true;
    return false;
}

static void name_file(system_call *call, int fd, char *file, unsigned size)
{
    static const char folder[] = "/proc/self/fd/";
    char link[sizeof folder + 3 * sizeof fd];
    write_digits(stpcpy(link, folder), (uint32_t)fd);
    long length = CALL(SYS_readlinkat, AT_FDCWD, (long)link, (long)file, size);
    file[length > 0 && length < size ? length : 0] = '\0';
}

/* Terminates the interpreter's name within the line. */
static const char *interpreter_of(char *line)
{
    char *name = line + 2;
    while (*name == ' ' || *name == '\t')
        name++;
    char *end = name;
    while (*end && *end != ' ' && *end != '\t' && *end != '\n')
        end++;
    *end = '\0';
    return name;
}

static enum obstacle find_at(system_call *call, struct executable program, char *file,
                             unsigned file_size)
{
    int directory = program.directory;
    const char *name = program.name;
    union head head;
    for (int depth = 0; depth <= MAX_INTERPRETERS; depth++) {
        /* Opening anything but a plain file could have an effect. */
        struct stat status = {0};
        if (CALL(SYS_newfstatat, directory, (long)name, (long)&status, AT_EMPTY_PATH) != 0)
            return errno == ENOENT || errno == ENOTDIR ? OBSTACLE_MISSING : OBSTACLE_NONE;
        if (!S_ISREG(status.st_mode))
            return OBSTACLE_NONE;
        bool opens = *name;
        int fd =
            opens ? (int)CALL(SYS_openat, directory, (long)name, O_RDONLY | O_CLOEXEC) : directory;

        head = (union head){.line = ""};
        CALL(SYS_pread64, fd, (long)&head, LINE_SIZE);
        bool script = head.line[0] == '#' && head.line[1] == '!';
        enum obstacle obstacle = script              ? OBSTACLE_NONE
                                 : is_emulator(name) ? OBSTACLE_EMULATOR
                                                     : find_in_file(call, fd, &status, &head);
        if (obstacle && fd >= 0)
            name_file(call, fd, file, file_size);
        if (opens && fd >= 0)
            CALL(SYS_close, fd);
        if (!script)
            return obstacle;
        directory = program.working_directory;
        name = interpreter_of(head.line);
    }
    return OBSTACLE_NONE;
}

static size_t longest_folder(const char *search)
{
    size_t longest = 0;
    for (size_t length = 0; *search; search++) {
        length = *search == ':' ? 0 : length + 1;
        longest = length > longest ? length : longest;
    }
    return longest;
}

/* As execvp does: the first file that may be executed. */
static enum obstacle find_in_path(system_call *call, struct executable program, char *file,
                                  unsigned file_size)
{
    size_t name_size = strlen(program.name) + 1;
    /* No more than is needed: a crash handler may start its reporter from a small stack. */
    size_t size = longest_folder(program.search) + 1 + name_size;
    size = size < PATH_MAX ? size : PATH_MAX;
    char *path = alloca(size);
    struct executable found = program;
    found.name = path;
    for (const char *folder = program.search;; folder++) {
        size_t length = 0;
        for (; *folder && *folder != ':'; folder++)
            if (length < size)
                path[length++] = *folder;
        if (length + 1 + name_size <= size) {
            path[length] = '/';
            memcpy(path + length + (length > 0), program.name, name_size);
            if (CALL(SYS_faccessat, found.directory, (long)path, X_OK) == 0)
                return find_at(call, found, file, file_size);
        }
        if (!*folder)
            return OBSTACLE_NONE;
    }
}

enum obstacle obstacle_find(system_call *call, struct executable program, char *file,
                            unsigned file_size)
{
    *file = '\0';
    if (program.search && !strchr(program.name, '/'))
        return find_in_path(call, program, file, file_size);
    return find_at(call, program, file, file_size);
}
