#include "shim/sys/kernel.h"

#include "shim_cpu.h"

#include <linux/seccomp.h>
#include <sys/mman.h>

struct kernel_filter {
    const struct kernel_filter *next;
    struct sock_filter code[BPF_MAXINSNS];
};

/* A filter may bind one thread only; taking it to bind all errs on the safe side. */
static const struct kernel_filter *_Atomic filters;
static atomic_bool all_forbidden;

static bool jumps(unsigned operation, uint32_t value, uint32_t operand)
{
    return operation == BPF_JEQ   ? value == operand
           : operation == BPF_JGT ? value > operand
           : operation == BPF_JGE ? value >= operand
                                  : value & operand;
}

/* The kernel has checked that every jump and load is in bounds. Filters that compute more than
 * masks are rare, and are assumed to be fatal. */
static bool survives(const struct sock_filter *at, const struct seccomp_data *call)
{
    for (uint32_t value = 0;; at++) {
        if (at->code == (BPF_LD | BPF_W | BPF_ABS))
            __builtin_memcpy(&value, (const char *)call + at->k, sizeof value);
        else if (at->code == (BPF_ALU | BPF_AND | BPF_K))
            value &= at->k;
        else if (at->code == (BPF_JMP | BPF_JA))
            at += at->k;
        else if (BPF_CLASS(at->code) == BPF_JMP && BPF_SRC(at->code) == BPF_K)
            at += jumps(BPF_OP(at->code), value, at->k) ? at->jt : at->jf;
        else
            break;
    }
    uint32_t action = at->k & SECCOMP_RET_ACTION_FULL;
    return at->code == (BPF_RET | BPF_K) &&
           (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG);
}

bool kernel_allows_call(long number, const long arguments[KERNEL_ARGUMENTS])
{
    for (const struct kernel_filter *filter = filters; filter; filter = filter->next) {
        struct seccomp_data call = {.nr = (int)number, .arch = CPU_AUDIT_ARCH};
        cpu_copy(call.args, arguments, sizeof call.args);
        if (!survives(filter->code, &call))
            return false;
    }
    return !all_forbidden;
}

bool kernel_allows(long number)
{
    return kernel_allows_call(number, (const long[KERNEL_ARGUMENTS]){0});
}

long kernel_call(long number, const long arguments[KERNEL_ARGUMENTS])
{
    enum { MAX_ERRNO = 4095 };
    long result =
        kernel_allows_call(number, arguments) ? cpu_system_call(number, arguments) : -EPERM;
    if (result >= 0 || result < -MAX_ERRNO)
        return result;
    errno = (int)-result;
    return -1;
}

struct kernel_filter *kernel_filter_prepare(void)
{
    KEEP_ERRNO;
    long room = kernel(SYS_mmap, NULL, sizeof(struct kernel_filter), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room == -1 ? NULL : (struct kernel_filter *)room;
}

void kernel_filter_add(struct kernel_filter *room, const struct sock_fprog *program)
{
    if (!room) {
        kernel_forbid_all();
        return;
    }
    cpu_copy(room->code, program->filter, program->len * sizeof *room->code);
    room->next = filters;
    while (!atomic_compare_exchange_weak(&filters, &room->next, room))
        continue;
}

void kernel_filter_cancel(struct kernel_filter *room)
{
    KEEP_ERRNO;
    if (room)
        kernel(SYS_munmap, room, sizeof *room);
}

void kernel_forbid_all(void)
{
    all_forbidden = true;
}
