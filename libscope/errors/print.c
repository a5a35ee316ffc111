/* Errors as text. */
#include "errors/errors.h"
#include "sched/sched.h"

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

void scope__error_print_origin(const char *name, const char *site, FILE *out)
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
            scope__error_print_origin(error->task, error->site, out);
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

void scope__error_print_after(const char *prefix, const struct scope_error *error, FILE *out)
{
    /* A thread that was cancelled in a write would leave `out` locked for ever. */
    int held = hold_off_pthread_cancel(scope__this_thread);
    flockfile(out);
    fputs(prefix, out);
    print_error(error, 0, out);
    funlockfile(out);
    allow_pthread_cancel(scope__this_thread, held);
}

void scope_error_print(const struct scope_error *error, FILE *out)
{
    if (out)
        scope__error_print_after("", error, out);
}

void scope_print_failure(const struct scope_error *error, void *out)
{
    FILE *stream = out ? out : stderr;
    scope_error_print(error, stream);
    fflush(stream);
}
