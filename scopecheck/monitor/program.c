#include "monitor/program.h"

#include "base/error.h"
#include "target/elf/modules.h"
#include "target/proc/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long call_kernel(long number, const long arguments[6])
{
    return syscall(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                   arguments[5]);
}

enum obstacle program_obstacle(const char *name, char **file)
{
    char found[PATH_MAX];
    struct executable program = {AT_FDCWD, name, g_getenv("PATH") ?: OBSTACLE_DEFAULT_PATH,
                                 AT_FDCWD};
    enum obstacle obstacle = obstacle_find(call_kernel, program, found, sizeof found);
    if (file)
        *file = g_strdup(*found ? found : name);
    return obstacle;
}

const char *program_obstacle_phrase(enum obstacle obstacle)
{
#define SO_NO_SHIM ", so the shim cannot be preloaded"
    static const char *const phrases[OBSTACLES] = {
        [OBSTACLE_STATIC] = "it is statically linked" SO_NO_SHIM,
        [OBSTACLE_SETUID] = "it is setuid" SO_NO_SHIM,
        [OBSTACLE_SETGID] = "it is setgid" SO_NO_SHIM,
        [OBSTACLE_CAPABILITIES] = "it has file capabilities" SO_NO_SHIM,
        [OBSTACLE_32_BIT] = "it is a 32-bit program" SO_NO_SHIM,
        [OBSTACLE_OTHER_CPU] = "it is for another kind of processor" SO_NO_SHIM,
        [OBSTACLE_EMULATOR] = "it is an emulator, whose guest cannot be read from outside",
        [OBSTACLE_SHIM_UNREADABLE] = "the shim's file is out of reach of its user or root folder",
        [OBSTACLE_FILTER] = "its seccomp filter forbids the shim's socket",
        [OBSTACLE_LISTING] = "it was only to query the loader, and so was started without the shim",
    };
    return phrases[obstacle];
}

bool process_is_supported(pid_t pid, GError **error)
{
    g_autofree char *program = procfs_program_link(pid);
    if (program_obstacle(program, NULL) != OBSTACLE_32_BIT)
        return true;
    g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED,
                "process %d is a 32-bit program, which is not supported", pid);
    return false;
}

/* The functions of a C library through which a thread can come about. */
static const char *const thread_starters[] = {
    "pthread_create", "thrd_create", "clone",     "timer_create", "mq_notify",
    "getaddrinfo_a",  "aio_read",    "aio_write", "lio_listio",   NULL};

/* A process without the shim tells nobody of its children, and they may have threads. */
static const char *const program_starters[] = {
    "execl",  "execle",      "execlp",       "execv", "execve",      "execveat",
    "execvp", "execvpe",     "fexecve",      "popen", "posix_spawn", "posix_spawnp",
    "system", "pidfd_spawn", "pidfd_spawnp", NULL};

static bool is_part_of_libc(const char *library)
{
    return library && (g_str_has_prefix(library, "libc.") || g_str_has_prefix(library, "libm.") ||
                       g_str_has_prefix(library, "ld-"));
}

static bool section_may_start_threads(Elf *elf, Elf_Scn *section, const GElf_Shdr *header,
                                      bool *starts_in_libc)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    GElf_Dyn entry;
    for (int i = 0; header->sh_type == SHT_DYNAMIC && gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_NEEDED &&
            !is_part_of_libc(elf_strptr(elf, header->sh_link, entry.d_un.d_val)))
            return true;
    for (int i = 0; header->sh_type != SHT_DYNAMIC && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name) ?: "";
        *starts_in_libc |= strcmp(name, "__libc_start_main") == 0;
        if (g_strv_contains(thread_starters, name) || g_strv_contains(program_starters, name) ||
            (symbol.st_shndx == SHN_UNDEF && strcmp(name, "dlopen") == 0))
            return true;
    }
    return false;
}

/* Only a C library's names can rule threads out. A stripped static program shows none, and one
 * without a C library, such as Go's, makes its own system calls. */
static bool elf_may_start_threads(Elf *elf)
{
    bool starts_in_libc = false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header))
            return true;
        if ((header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM ||
             header.sh_type == SHT_DYNAMIC) &&
            section_may_start_threads(elf, section, &header, &starts_in_libc))
            return true;
    }
    return !starts_in_libc;
}

bool program_may_start_threads(const char *path)
{
    int fd = path && *path == '/' ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return true;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    bool may = elf_may_start_threads(elf);
    elf_end(elf);
    close(fd);
    return may;
}

bool process_may_start_threads(pid_t pid)
{
    struct memory *memory = procfs_memory(pid, NULL);
    if (!memory)
        return true;
    struct modules *modules = modules_new(memory, pid, NULL);
    bool may = false;
    for (size_t i = 0; i < modules_count(modules); i++) {
        const struct module *module = modules_nth(modules, i);
        bool ours = module_is_shim(module);
        for (const char *const *name = thread_starters; *name && !ours; name++)
            may |= module_imports(module, *name);
    }
    modules_unref(modules);
    memory_free(memory);
    return may;
}

char *process_without_shim(pid_t pid)
{
    g_autofree char *mappings = procfs_read(pid, "maps");
    return mappings && *mappings && !strstr(mappings, "/libscopecheck.so") ? procfs_program(pid)
                                                                           : NULL;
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

char *program_find_own(const char *built, const char *installed, const char *name, GError **error)
{
    const char *const places[] = {built, installed};
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return NULL;
    g_autofree char *directory = g_path_get_dirname(self);
    g_autofree char *path = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *relative = g_build_filename(places[i], name, NULL);
        g_free(path);
        path = g_canonicalize_filename(relative, directory);
        if (access(path, R_OK) == 0)
            return g_steal_pointer(&path);
    }
    g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED, "cannot find %s", path);
    return NULL;
}

char *program_find_shim(GError **error)
{
    g_autofree char *path =
        program_find_own(".libs", BINDIR_TO_LIBDIR, "libscopecheck.so.0", error);
    if (!path)
        return NULL;
    char *usable = strpbrk(path, separators) ? alias_in_cache(path) : g_strdup(path);
    if (!usable)
        g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED,
                    "cannot preload %s: LD_PRELOAD cannot hold a space or a colon, so set "
                    "XDG_CACHE_HOME to a writable folder without them",
                    path);
    return usable;
}
