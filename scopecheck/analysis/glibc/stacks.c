#include "analysis/glibc/stacks.h"

#include "glibc_cpu.h"

#include <string.h>

/* These give nothing back through their own frames or scratch registers. */
static bool is_bare_wait(const char *function)
{
    static const char *const names[] = {
        "sleep",   "usleep",     "nanosleep",   "clock_nanosleep", "thrd_sleep", "pause",
        "poll",    "ppoll",      "select",      "pselect",         "epoll_wait", "epoll_pwait",
        "sigwait", "sigsuspend", "sigwaitinfo", "sigtimedwait",    "read",       "recv",
        "accept",  "accept4",    "wait",        "waitpid",         NULL};
    return function && g_strv_contains(names, function);
}

/* How many innermost frames hold nothing that the program will see again. For a thread that is
 * exiting because main has returned, that is all of them but _start's. */
static size_t spent_frames(const struct stacks *stacks, const struct thread_entry *thread)
{
    bool in_request = thread->caller && !thread->interrupted;
    /* Asleep or not, or a verdict would depend on whether its timer had just fired. */
    bool in_wait = is_bare_wait(stacks->entry_points[thread->index].called);
    if (!thread->trace.complete ||
        (thread->kernel.registers.known != CPU_ALL_KNOWN && !stacks->threads->snapshot->moving) ||
        !(in_request || (in_wait && thread->system_frames < thread->trace.count)))
        return 0;
    /* In a static program, the frames beyond that function's only seem to be the library's. */
    if (!in_request && module_is_static(stacks->threads->libc))
        return stacks->entry_points[thread->index].called_depth + 1;
    return MIN(thread->system_frames, thread->trace.count - 1);
}

GBytes *stacks_live_vectors(const struct stacks *stacks, const struct thread_entry *thread)
{
    bool in_request = thread->caller && !thread->interrupted;
    return in_request || spent_frames(stacks, thread) ? NULL : thread->kernel.vector_registers;
}

struct registers stacks_live_registers(const struct stacks *stacks,
                                       const struct thread_entry *thread)
{
    struct registers registers;
    size_t spent = spent_frames(stacks, thread);
    if (!spent ||
        !unwind_registers(stacks->threads->unwinder, &thread->kernel.registers, spent, &registers))
        return thread->kernel.registers;
    registers.known &= CPU_CALLEE_SAVED | CPU_BIT(CPU_SP);
    return registers;
}

bool stacks_lack_registers(const struct stacks *stacks, const struct thread_entry *thread)
{
    struct registers registers = thread->kernel.registers;
    if (registers.known == CPU_ALL_KNOWN)
        return false;
    /* What the C library's frames have saved is on the stack. */
    return !thread->trace.complete || thread->kernel.syscall == NO_SYSCALL ||
           !unwind_registers(stacks->threads->unwinder, &thread->kernel.registers,
                             MIN(thread->system_frames, thread->trace.count - 1), &registers) ||
           (registers.known & CPU_CALLEE_SAVED) != CPU_CALLEE_SAVED;
}

/* Stale pointers in frames that have returned would hide leaks from every glance, whereas a live
 * frame that is taken for dead only costs a closer look. */
static bool is_known_by_sp_alone(const struct stacks *stacks, const struct thread_entry *thread)
{
    return stacks->threads->snapshot->moving && !thread->trace.complete &&
           thread->kernel.registers.known != CPU_ALL_KNOWN;
}

/* The frame of glibc's start_thread, which saves the registers of the thread's creator. */
static struct range start_frame(const struct thread_entry *thread)
{
    const struct trace *trace = &thread->trace;
    if (!trace->complete || trace->count < 3 || !thread->tcb || !thread->tcb->routine)
        return (struct range){0};
    return (struct range){trace->calls[trace->count - 2].sp, trace->calls[trace->count - 1].sp};
}

/* Memory below the stack pointer is dead only if the frames lead all the way to the thread's start:
 * a coroutine's stack may be an array in a frame of this one, with suspended frames below it. */
static uint64_t lowest_live_address(const struct stacks *stacks, const struct thread_entry *thread,
                                    struct range stack)
{
    if (is_known_by_sp_alone(stacks, thread))
        return range_contains(stack, thread->kernel.last_sp) ? thread->kernel.last_sp : stack.end;
    const struct trace *trace = &thread->trace;
    bool starts_here = trace->complete && (trace->calls[trace->count - 1].sp == stack.end ||
                                           start_frame(thread).start == stack.end);
    if (!starts_here)
        return stack.start;
    size_t spent = spent_frames(stacks, thread);
    bool in_libc_call = thread->system_frames && thread->kernel.syscall != NO_SYSCALL;
    uint64_t lowest = stack.end;
    for (size_t i = spent; i < trace->count; i++) {
        uint64_t sp = trace->calls[i].sp;
        /* A leaf function uses the red zone, and so may one that a handler on another stack left.
         */
        bool leaf =
            i ? !range_contains(stack, trace->calls[i - 1].sp) || trace->calls[i - 1].sp > sp
              : !in_libc_call;
        if (range_contains(stack, sp))
            lowest = MIN(lowest, leaf ? sp - CPU_RED_ZONE : sp);
    }
    return MAX(lowest, stack.start);
}

static void add_stack(const struct stacks *stacks, GArray *areas, const struct thread_entry *thread,
                      struct range stack)
{
    uint64_t live =
        thread && !thread->finished ? lowest_live_address(stacks, thread, stack) : stack.end;
    areas_add(areas, (struct area){{stack.start, live}, AREA_DEAD_STACK, thread, .unread = true});
    areas_add(areas, (struct area){{live, stack.end}, AREA_STACK, thread, .unread = false});
}

bool stacks_is_inherited(const struct stacks *stacks, const struct thread_entry *thread,
                         uint64_t word)
{
    struct registers registers;
    if (!start_frame(thread).end ||
        !unwind_registers(stacks->threads->unwinder, &thread->kernel.registers,
                          thread->trace.count - 2, &registers))
        return false;
    for (int i = 0; i < CPU_UNWOUND_REGISTERS; i++)
        if ((registers.known & CPU_CALLEE_SAVED) >> i & 1 && registers.value[i] == word)
            return true;
    return false;
}

struct range stacks_stale_result(const struct stacks *stacks, const struct thread_entry *thread)
{
    const struct tcb *tcb = thread->tcb;
    if (!tcb || tcb->exiting || !thread->routine_on_stack || thread->kernel.syscall == NO_SYSCALL)
        return (struct range){0};
    uint64_t result = tcb->address + stacks->glibc->result_offset;
    return (struct range){result, result + sizeof result};
}

static void add_tcb(const struct stacks *stacks, GArray *areas, const struct tcb *tcb)
{
    const struct glibc *glibc = stacks->glibc;
    const struct thread_entry *thread = thread_table_by_tcb(stacks->threads, tcb->address);
    bool live = thread && !thread->finished;
    /* Between the kernel's last sight of a thread and its first, only its tcb knows it. */
    bool starting = !thread && !tcb->cached;
    bool original = !tcb->routine; /* the first thread's is the loader's allocation */
    struct range block = {tcb->address, tcb->address + glibc->tcb_size};
    struct range data = glibc_cpu_thread_data(block, glibc->static_tls);
    if (starting || !(tcb->own_stack ? range_contains(tcb->stack, data.start) : original))
        return;

    /* A fork has taken its thread away, but the child may still use that one's variables. */
    bool left_by_fork = tcb->cached && !tcb->exiting;
    if (left_by_fork) {
        areas_add(areas, (struct area){{tcb->stack.start, data.start}, .kind = AREA_DEAD_STACK});
        data.end = tcb->stack.end;
    } else if (tcb->own_stack) {
        struct range frame = live ? start_frame(thread) : (struct range){0};
        if (frame.start < tcb->stack.start || frame.start >= frame.end || frame.end > data.start)
            frame = (struct range){data.start, data.start};
        add_stack(stacks, areas, thread, (struct range){tcb->stack.start, frame.start});
        areas_add(areas, (struct area){frame, .kind = AREA_IGNORED});
        data = (struct range){frame.end, tcb->stack.end};
    }
    struct range tls, own;
    glibc_cpu_divide_thread_data(data, block, &tls, &own);
    if (live) /* programs use the address of errno as a thread's identity */
        areas_add(areas, (struct area){tls, AREA_TLS, thread, .sealed = glibc_own_tls(glibc, tcb)});
    else
        areas_add(areas, (struct area){tls, AREA_DEAD_STACK, thread, .unread = !left_by_fork});
    areas_add(areas,
              (struct area){own, thread ? AREA_TCB : AREA_IGNORED, thread, .unread = !thread});
}

/* Where the first thread's stack pointer began, by the loader's record; or 0. */
static uint64_t first_stack_top(const struct stacks *stacks)
{
    return memory_u64(stacks->threads->snapshot->memory,
                      modules_loader_lookup(stacks->threads->modules, "__libc_stack_end"));
}

/* The arguments and environment above its outermost frame stay roots. `thread` is NULL after main's
 * pthread_exit: its frames are dead then, though others may hold on to its variables. */
static void add_first_stack(const struct stacks *stacks, GArray *areas,
                            const struct thread_entry *thread)
{
    uint64_t top = 0;
    if (!thread || is_known_by_sp_alone(stacks, thread))
        top = first_stack_top(stacks);
    else if (thread->trace.complete)
        top = thread->trace.calls[thread->trace.count - 1].sp;
    const struct mapping *mapping = memory_mapping_at(stacks->threads->snapshot->memory, top);
    if (!mapping || strcmp(mapping->path, "[stack]") != 0)
        return;
    struct range stack = {mapping->range.start, top};
    if (thread)
        add_stack(stacks, areas, thread, stack);
    else
        areas_add(areas, (struct area){stack, .kind = AREA_DEAD_STACK});
}

void stacks_add_areas(const struct stacks *stacks, GArray *areas)
{
    FOR_EACH_ELEMENT (const struct tcb, tcb, stacks->glibc->tcbs.all)
        add_tcb(stacks, areas, tcb);
    add_first_stack(stacks, areas, thread_table_first(stacks->threads));
}
