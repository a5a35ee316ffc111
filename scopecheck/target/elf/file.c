#include "target/elf/file.h"

#include "base/signal_set.h"
#include "cpu.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Writable because libelf edits section headers in place when it decompresses. */
enum { PROTECTION = PROT_READ | PROT_WRITE, FLAGS = MAP_PRIVATE | MAP_NORESERVE };

static GHashTable *files; /* by their status */
static GSList *mapped;    /* the same, for the signal handler; changed only while no file is read */
static struct sigaction earlier_action;

/* `cp` truncates what it overwrites, and a test suite may do that to a plugin that we still hold.
 */
static void replace_lost_page(G_GNUC_UNUSED int number, siginfo_t *info, void *context)
{
    uintptr_t page = (uintptr_t)info->si_addr / CPU_PAGE * CPU_PAGE;
    for (const GSList *at = mapped; at && info->si_code == BUS_ADRERR; at = at->next) {
        const struct file *file = at->data;
        if (page - (uintptr_t)file->data < file->size &&
            mmap((void *)page, CPU_PAGE, PROTECTION, FLAGS | MAP_FIXED | MAP_ANONYMOUS, -1, 0) !=
                MAP_FAILED)
            return;
    }
    pass_to_earlier(&earlier_action, info, context);
}

static guint hash_status(const void *status)
{
    return (guint)((const struct stat *)status)->st_ino;
}

static gboolean same_status(const void *left, const void *right)
{
    const struct stat *a = left, *b = right;
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static struct file *map_anew(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return NULL;
    struct file file = {0};
    if (fstat(fd, &file.status) == 0)
        file.size = (size_t)file.status.st_size;
    file.data = file.size ? mmap(NULL, file.size, PROTECTION, FLAGS, fd, 0) : NULL;
    int cause = errno;
    close(fd);
    errno = cause;
    return file.data == MAP_FAILED ? NULL : g_rc_box_dup(sizeof file, &file);
}

const struct file *file_map(const char *path)
{
    if (!files) {
        files = g_hash_table_new(hash_status, same_status);
        struct sigaction action = {.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO};
        sigaction(SIGBUS, &action, &earlier_action);
        elf_version(EV_CURRENT);
    }

    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    if (!S_ISREG(status.st_mode)) { /* merely opening a device can have effects */
        errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
        return NULL;
    }
    struct file *file = g_hash_table_lookup(files, &status);
    if (file)
        return g_rc_box_acquire(file);
    if ((file = map_anew(path))) {
        g_hash_table_replace(files, &file->status, file);
        mapped = g_slist_prepend(mapped, file);
    }
    return file;
}

static void unmap(void *box)
{
    struct file *file = box;
    if (g_hash_table_lookup(files, &file->status) == file)
        g_hash_table_remove(files, &file->status);
    elf_end(file->elf);
    mapped = g_slist_remove(mapped, file);
    if (file->data)
        munmap(file->data, file->size);
}

void file_unref(const struct file *file)
{
    if (file)
        g_rc_box_release_full((void *)file, unmap);
}

Elf *file_elf(const struct file *file)
{
    if (file && !file->elf)
        ((struct file *)file)->elf = elf_memory((char *)file->data, file->size);
    return file ? file->elf : NULL;
}

Elf_Scn *file_find_section(Elf *elf, const char *ending, GElf_Shdr *header)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (name && g_str_has_suffix(name, ending) && header->sh_type != SHT_NOBITS)
            return section;
    }
    return NULL;
}
