#include "analysis/reach/stacks.h"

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
static size_t spent_frames(const struct subject *subject)
{
    bool in_request = subject->caller && !subject->interrupted;
    /* Asleep or not, or a verdict would depend on whether its timer had just fired. */
    bool in_wait = is_bare_wait(subject->called);
    if (!subject->trace.complete || subject->thread.registers.known != CPU_ALL_KNOWN ||
        !(in_request || (in_wait && subject->runtime_frames < subject->trace.count)))
        return 0;
    return MIN(subject->runtime_frames, subject->trace.count - 1);
}

GBytes *stacks_live_vectors(const struct subject *subject)
{
    bool in_request = subject->caller && !subject->interrupted;
    return in_request || spent_frames(subject) ? NULL : subject->thread.vector_registers;
}

struct registers stacks_live_registers(const struct process *process, const struct subject *subject)
{
    struct registers registers;
    size_t spent = spent_frames(subject);
    if (!spent ||
        !unwind_registers(process->unwinder, &subject->thread.registers, spent, &registers))
        return subject->thread.registers;
    registers.known &= CPU_CALLEE_SAVED | 1 << CPU_SP;
    return registers;
}

/* The frame of glibc's start_thread, which saves the registers of the thread's creator. */
static struct range start_frame(const struct subject *subject)
{
    const struct trace *trace = &subject->trace;
    if (!trace->complete || trace->count < 3 || !subject->descriptor ||
        !subject->descriptor->routine)
        return (struct range){0};
    return (struct range){trace->calls[trace->count - 2].sp, trace->calls[trace->count - 1].sp};
}

/* Memory below the stack pointer is dead only if the frames lead all the way to the thread's start:
 * a coroutine's stack may be an array in a frame of this one, with suspended frames below it. */
static uint64_t lowest_live_address(const struct subject *subject, struct range stack)
{
    const struct trace *trace = &subject->trace;
    bool starts_here = trace->complete && (trace->calls[trace->count - 1].sp == stack.end ||
                                           start_frame(subject).start == stack.end);
    if (!starts_here)
        return stack.start;
    size_t spent = spent_frames(subject);
    bool in_libc_call = subject->runtime_frames && subject->thread.syscall != NO_SYSCALL;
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

static void add_stack(GArray *areas, struct subject *subject, struct range stack)
{
    uint64_t live = subject && !subject->finished ? lowest_live_address(subject, stack) : stack.end;
    areas_add(areas, (struct area){{stack.start, live}, AREA_DEAD_STACK, subject, .unread = true});
    areas_add(areas, (struct area){{live, stack.end}, AREA_STACK, subject, .unread = false});
}

bool stacks_is_inherited(const struct process *process, const struct subject *subject,
                         uint64_t word)
{
    struct registers registers;
    if (!start_frame(subject).end ||
        !unwind_registers(process->unwinder, &subject->thread.registers, subject->trace.count - 2,
                          &registers))
        return false;
    for (int i = 0; i < CPU_REGISTERS; i++)
        if ((registers.known & CPU_CALLEE_SAVED) >> i & 1 && registers.value[i] == word)
            return true;
    return false;
}

struct range stacks_stale_result(const struct process *process, const struct subject *subject)
{
    const struct descriptor *descriptor = subject->descriptor;
    if (!descriptor || descriptor->exiting || !subject->routine_on_stack ||
        subject->thread.syscall == NO_SYSCALL)
        return (struct range){0};
    uint64_t result = descriptor->address + process->glibc.result_offset;
    return (struct range){result, result + sizeof result};
}

static void add_descriptor(const struct process *process, GArray *areas,
                           const struct descriptor *descriptor)
{
    const struct glibc *glibc = &process->glibc;
    struct subject *subject = subject_by_descriptor(process, descriptor->address);
    bool live = subject && !subject->finished;
    /* Between the kernel's last sight of a thread and its first, only its descriptor knows it. */
    bool starting = !subject && !descriptor->cached;
    bool original = !descriptor->routine; /* the first thread's is the loader's allocation */
    uint64_t tls = descriptor->address - glibc->static_tls;
    if (starting || !(descriptor->own_stack ? range_contains(descriptor->stack, tls) : original))
        return;

    if (descriptor->own_stack) {
        struct range frame = live ? start_frame(subject) : (struct range){0};
        if (frame.start < descriptor->stack.start || frame.start >= frame.end || frame.end > tls)
            frame = (struct range){tls, tls};
        add_stack(areas, subject, (struct range){descriptor->stack.start, frame.start});
        areas_add(areas, (struct area){frame, .kind = AREA_IGNORED});
        tls = frame.end;
    }
    areas_add(areas, (struct area){{tls, descriptor->address},
                                   live ? AREA_TLS : AREA_DEAD_STACK,
                                   subject,
                                   .unread = !live});
    uint64_t end = descriptor->own_stack ? descriptor->stack.end
                                         : descriptor->address + glibc->descriptor_size;
    areas_add(areas, (struct area){{descriptor->address, end},
                                   subject ? AREA_DESCRIPTOR : AREA_IGNORED,
                                   subject,
                                   .unread = !subject});
}

/* The arguments and environment above its outermost frame stay roots. */
static void add_first_stack(const struct process *process, GArray *areas, struct subject *subject)
{
    const struct trace *trace = &subject->trace;
    if (!trace->complete)
        return;
    uint64_t top = trace->calls[trace->count - 1].sp;
    const struct mapping *mapping = memory_mapping_at(process->snapshot->memory, top);
    if (mapping && strcmp(mapping->path, "[stack]") == 0)
        add_stack(areas, subject, (struct range){mapping->range.start, top});
}

/* After main's pthread_exit its frames are dead, though others may hold on to its variables. */
static void add_abandoned_stack(const struct process *process, GArray *areas)
{
    struct memory *memory = process->snapshot->memory;
    for (size_t i = 0; i < modules_count(process->modules); i++) {
        const struct module *module = modules_nth(process->modules, i);
        if (!g_str_has_prefix(module->soname, "ld-linux"))
            continue;
        uint64_t top = memory_u64(memory, module_lookup(module, "__libc_stack_end"));
        const struct mapping *mapping = memory_mapping_at(memory, top);
        if (mapping && strcmp(mapping->path, "[stack]") == 0)
            areas_add(areas, (struct area){{mapping->range.start, top}, .kind = AREA_DEAD_STACK});
        return;
    }
}

void stacks_add_areas(const struct process *process, GArray *areas)
{
    FOR_EACH_ELEMENT (const struct descriptor, descriptor, process->glibc.descriptors)
        add_descriptor(process, areas, descriptor);

    struct subject *first = NULL;
    FOR_EACH (struct subject, subject, process->subjects)
        first = subject->first ? subject : first;
    if (first)
        add_first_stack(process, areas, first);
    else
        add_abandoned_stack(process, areas);
}
