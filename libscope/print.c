/* Errors and the task tree as text. */
#include "error.h"
#include "pool.h"
#include "task.h"
#include "thread.h"

#include <errno.h>
#include <stdlib.h>

/* Names and messages may hold anything; control characters must not reach a terminal. */
static void print_text(const char *text, size_t length, FILE *out)
{
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte < ' ' || byte == 0x7f)
            fprintf(out, "\\x%02x", byte);
        else
            putc(byte, out);
    }
}

static void print_origin(const char *name, const char *site, FILE *out)
{
    print_text(name, strlen(name), out);
    if (*site)
        fprintf(out, " at %s", site);
}

static void print_error(const struct scope_error *error, int indent, FILE *out)
{
    for (const char *lead = ""; error; error = error->cause, lead = "caused by: ") {
        fprintf(out, "%*s%s", indent, "", lead);
        if (error->count) {
            fprintf(out, "%zu failures:\n", error->count + error->dropped);
            for (size_t i = 0; i < error->count; i++)
                print_error(error->errors[i], indent + 2, out);
            if (error->dropped)
                fprintf(out, "%*sand %zu more\n", indent + 2, "", error->dropped);
            return;
        }
        print_text(error->message, strlen(error->message), out);
        if (*error->task || *error->site) {
            fputs(" (", out);
            print_origin(error->task, error->site, out);
            putc(')', out);
        }
        putc('\n', out);
        for (const char *line = error->trace; line && *line;) {
            size_t length = strcspn(line, "\n");
            fprintf(out, "%*s", indent + 4, "");
            print_text(line, length, out);
            putc('\n', out);
            line += length + (line[length] != '\0');
        }
    }
}

void error_print_after(const char *prefix, const struct scope_error *error, FILE *out)
{
    /* A thread that was cancelled in a write would leave `out` locked for ever. */
    int held = hold_off_pthread_cancel(this_thread);
    flockfile(out);
    fputs(prefix, out);
    print_error(error, 0, out);
    funlockfile(out);
    allow_pthread_cancel(this_thread, held);
}

void scope_error_print(const struct scope_error *error, FILE *out)
{
    if (out)
        error_print_after("", error, out);
}

void scope_print_failure(const struct scope_error *error, void *out)
{
    FILE *stream = out ? out : stderr;
    scope_error_print(error, stream);
    fflush(stream);
}

struct entry {
    const struct task *task, *parent;
    enum thread_wait waiting;
};

struct tree {
    struct entry *entries; /* sorted by parent */
    size_t count;
};

static int compare_parents(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct entry *)left)->parent;
    uintptr_t b = (uintptr_t)((const struct entry *)right)->parent;
    return (a > b) - (a < b);
}

static bool collect_thread(struct tree *tree, struct thread *thread)
{
    enum thread_wait waiting = load_relaxed(&thread->waiting);
    const struct task *task = atomic_load(&thread->task);
    announce_acquire(&thread->task);
    for (; task; task = task->outer, waiting = WAIT_NONE) {
        if (is_inherited(task->scope))
            break;
        if ((tree->count & (tree->count - 1)) == 0) {
            struct entry *more = realloc(tree->entries, (2 * tree->count + 1) * sizeof *more);
            if (!more)
                return false;
            tree->entries = more;
        }
        const struct task *parent = task_parent(task);
        if (task->kind != TASK_PROXY)
            tree->entries[tree->count++] = (struct entry){
                task, parent && !is_inherited(parent->scope) ? parent : NULL, waiting};
    }
    return true;
}

static size_t first_child(const struct tree *tree, const struct task *parent)
{
    size_t low = 0, high = tree->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((uintptr_t)tree->entries[middle].parent < (uintptr_t)parent)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void print_children(const struct tree *tree, const struct task *parent, int indent,
                           FILE *out)
{
    static const char *const waits[] = {[WAIT_NONE] = "",
                                        [WAIT_IDLE] = "",
                                        [WAIT_CANCELLABLE] = ", waiting",
                                        [WAIT_JOIN] = ", joining",
                                        [WAIT_SLOT] = ", waiting for a slot",
                                        [WAIT_STOPPING] = ", waiting for a cancellation to finish"};
    for (size_t i = first_child(tree, parent); i < tree->count && tree->entries[i].parent == parent;
         i++) {
        const struct task *task = tree->entries[i].task;
        bool body = task->kind == TASK_BODY;
        fprintf(out, "%*s%s ", indent, "", body ? "scope" : "task");
        print_origin(task_name(task), task->site, out);
        if (body && load_relaxed(&task->scope->node.cause))
            fputs(", cancelled", out);
        fprintf(out, "%s\n", waits[tree->entries[i].waiting]);
        print_children(tree, task, indent + 2, out);
    }
}

static bool print_frozen_tree(FILE *out)
{
    struct tree tree = {0};
    bool whole = true;
    for (struct link *link = pool.threads.first; link && whole; link = link->next)
        whole = collect_thread(&tree, CONTAINER(link, struct thread, registry_link));
    if (whole && tree.count) {
        qsort(tree.entries, tree.count, sizeof *tree.entries, compare_parents);
        print_children(&tree, NULL, 0, out);
    }
    free(tree.entries);
    return whole;
}

int scope_dump(FILE *out)
{
    if (!out)
        return scope_fail(EINVAL, "scope_dump: the stream is NULL");
    /* Into memory first: `out` may block, and no task can end while they are frozen. */
    char *text = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&text, &length);
    if (!memory)
        return fail_bare(ENOMEM);
    pool_lock();
    atomic_store(&tasks_frozen, true);
    heavy_fence();
    bool whole = print_frozen_tree(memory);
    announce_release(&tasks_frozen);
    atomic_store(&tasks_frozen, false);
    pool_unlock();

    int code = fclose(memory) || !whole ? ENOMEM : 0;
    if (!code && (fwrite(text, 1, length, out) != length || fflush(out)))
        code = errno;
    free(text);
    return code ? fail_bare(code) : 0;
}
