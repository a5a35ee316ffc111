/* Stops itself for its tracer in the situation that its argument names. Tests find lines by the
 * words in capitals. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum { PAGE = 4096, STACK = 1 << 16 };

static volatile int work;
long table[32];
__thread char per_thread[200];

static KEPT void stop(void)
{
    raise(SIGTRAP); /* RAISE */
    work++;
}

static inline __attribute__((always_inline)) void folded(void)
{
    stop(); /* STOP */
    work++;
}

static KEPT void outer(void)
{
    folded(); /* FOLDED */
    work++;
}

static void on_signal(int number)
{
    stop();
    work += number;
}

/* Faults in its very first instruction, where an address minus one names another function. */
static KEPT __attribute__((naked)) void faults(void)
{
    __asm__("ud2");
}

static KEPT void run_signal(void)
{
    static char stack[STACK];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGILL, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    faults();
    work++;
}

static KEPT void run_generated(void)
{
    /* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    mprotect(page, PAGE, PROT_READ | PROT_EXEC);
    ((void (*)(void (*)(void)))page)(stop);
    work++;
}

static void coroutine(void)
{
    __asm__ volatile(".cfi_undefined rip");
    stop();
    work++;
}

static KEPT void run_coroutine(void)
{
    static char stack[STACK];
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&context, coroutine, 0);
    setcontext(&context);
}

static KEPT void run_endless_table(void)
{
    /* DW_CFA_def_cfa_expression: DW_OP_skip to itself. */
    __asm__ volatile(".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff; int3; nop");
}

static KEPT void recurse(int depth)
{
    depth ? recurse(depth - 1) : stop();
    work++;
}

static KEPT void run_clock(void)
{
    struct timespec now;
    stop();
    clock_gettime(CLOCK_MONOTONIC, &now);
    stop();
    work++;
}

static void *plugin;

static void stop_around_unloading(void)
{
    stop();
    dlclose(plugin);
    stop();
    work++;
}

static KEPT void run_plugin(const char *path)
{
    plugin = dlopen(path, RTLD_NOW);
    ((void (*)(void (*)(void)))dlsym(plugin, "plugin_call"))(stop_around_unloading);
    work++;
}

static KEPT void run_reader(const char *path)
{
    static const int protections[] = {PROT_READ, PROT_READ | PROT_WRITE};
    int fd = open(path, O_RDONLY);
    for (int i = 0; i < 4; i++)
        table[i] = (long)mmap(NULL, lseek(fd, 0, SEEK_END), protections[i / 2], MAP_PRIVATE, fd, 0);
    stop();
    work++;
}

static void *sleeper(void *unused)
{
    __atomic_store_n(&table[4], gettid(), __ATOMIC_SEQ_CST);
    pause();
    return unused;
}

static int is_asleep(void)
{
    char text[256] = "";
    snprintf(text, sizeof text, "/proc/self/task/%ld/stat",
             __atomic_load_n(&table[4], __ATOMIC_SEQ_CST));
    int fd = open(text, O_RDONLY);
    int asleep = read(fd, text, sizeof text - 1) > 0 && strstr(text, ") S ");
    close(fd);
    return asleep;
}

static KEPT void run_threads(const char *path)
{
    pthread_t thread;
    pthread_create(&thread, NULL, sleeper, NULL);
    while (!is_asleep())
        sched_yield();
    int fd = open(path, O_RDWR);
    table[0] = (long)strdup("on the heap");
    table[1] = (long)mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    table[2] = (long)mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    table[3] = (long)"in the file";
    *(long *)table[2] = 1;
    outer();
    work++;
}

int main(int count, char **arguments)
{
    const char *mode = arguments[1], *path = arguments[count - 1];
    if (strcmp(mode, "signal") == 0)
        run_signal();
    else if (strcmp(mode, "generated") == 0)
        run_generated();
    else if (strcmp(mode, "coroutine") == 0)
        run_coroutine();
    else if (strcmp(mode, "endless") == 0)
        run_endless_table();
    else if (strcmp(mode, "deep") == 0)
        recurse(5000);
    else if (strcmp(mode, "clock") == 0)
        run_clock();
    else if (strcmp(mode, "plugin") == 0)
        run_plugin(path);
    else if (strcmp(mode, "reader") == 0)
        run_reader(path);
    else if (strcmp(mode, "threads") == 0)
        run_threads(path);
    else if (strcmp(mode, "forks") == 0 && fork() > 0)
        wait(NULL);
    else
        outer(); /* OUTER */
    return work + per_thread[count];
}
