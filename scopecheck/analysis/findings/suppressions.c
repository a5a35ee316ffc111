#include "analysis/findings/suppressions.h"

#include "analysis/findings/pattern.h"
#include "base/error.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define VERDICT_BIT(verdict) (1U << (verdict))

/* The part of a thread that a term looks at. */
enum field {
    FIELD_ANY_FRAME, /* of its stack or of its creation stack */
    FIELD_EVERY_FRAME,
    FIELD_STACK,
    FIELD_TOP,
    FIELD_START,
    FIELD_CREATED,
    FIELD_NAME,
    FIELD_WAIT,
    FIELDS
};

static const char *const field_prefixes[FIELDS] = {
    [FIELD_STACK] = "stack=",     [FIELD_TOP] = "top=",   [FIELD_START] = "start=",
    [FIELD_CREATED] = "created=", [FIELD_NAME] = "name=", [FIELD_WAIT] = "wait=",
};

static const struct rule_type {
    const char *name;
    unsigned verdicts; /* that it applies to */
    bool background;
} rule_types[] = {
    {"thread",
     VERDICT_BIT(VERDICT_LEAKED) | VERDICT_BIT(VERDICT_UNJOINED) | VERDICT_BIT(VERDICT_OUTLIVED),
     false},
    {"leaked", VERDICT_BIT(VERDICT_LEAKED), false},
    {"unjoined", VERDICT_BIT(VERDICT_UNJOINED), false},
    {"outlived", VERDICT_BIT(VERDICT_OUTLIVED), false},
    {"background", VERDICT_BIT(VERDICT_OUTLIVED) | VERDICT_BIT(VERDICT_LIVE), true},
};

/* Those of TSan, LSan and ASan, so that one file can serve them too. */
static const char *const foreign_types[] = {"race",
                                            "race_top",
                                            "mutex",
                                            "signal",
                                            "deadlock",
                                            "leak",
                                            "called_from_lib",
                                            "odr_violation",
                                            "interceptor_via_fun",
                                            "interceptor_via_lib",
                                            "interceptor_name",
                                            NULL};

struct term {
    enum field field;
    struct pattern *pattern;
};

struct rule {
    const struct rule_type *type;
    guint first_term, end_term; /* all of them must hold */
    char *source;
    size_t hits;
};

struct suppressions {
    GArray *rules, *terms;
    /* Threads share stacks and stacks share strings, so each is matched once in a report:
     * these map a string or stack to the set of terms that it satisfies. */
    GHashTable *by_string, *by_stack;
};

static void term_clear(void *term)
{
    pattern_free(((struct term *)term)->pattern);
}

static void rule_clear(void *rule)
{
    g_free(((struct rule *)rule)->source);
}

struct suppressions *suppressions_new(void)
{
    struct suppressions *suppressions = g_new(struct suppressions, 1);
    suppressions->rules = g_array_new(FALSE, FALSE, sizeof(struct rule));
    suppressions->terms = g_array_new(FALSE, FALSE, sizeof(struct term));
    g_array_set_clear_func(suppressions->rules, rule_clear);
    g_array_set_clear_func(suppressions->terms, term_clear);
    suppressions->by_string = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    suppressions->by_stack = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return suppressions;
}

void suppressions_free(struct suppressions *suppressions)
{
    if (!suppressions)
        return;
    g_array_unref(suppressions->rules);
    g_array_unref(suppressions->terms);
    g_hash_table_unref(suppressions->by_string);
    g_hash_table_unref(suppressions->by_stack);
    g_free(suppressions);
}

static bool parse_term(GArray *terms, const struct rule_type *type, const char *source)
{
    /* One frame of a runtime must not excuse the user's work that runs on top of it. */
    struct term term = {.field = type->background ? FIELD_EVERY_FRAME : FIELD_ANY_FRAME};
    for (enum field field = 0; field < FIELDS; field++) {
        if (field_prefixes[field] && g_str_has_prefix(source, field_prefixes[field])) {
            term.field = field;
            source += strlen(field_prefixes[field]);
            break;
        }
    }
    term.pattern = pattern_new(source);
    if (term.pattern)
        g_array_append_val(terms, term);
    return term.pattern != NULL;
}

/* A thread may be called "worker #2", and a folder "build #2". No function has a space before a
 * '#', as "{lambda()#1}" shows. */
static bool is_number_sign(const char *line, const char *sign)
{
    const char *term = g_strrstr_len(line, sign - line, " && ");
    term = term ? term + strlen(" && ") : strchr(line, ':');
    if (!term || term > sign)
        return false;
    size_t number = strspn(sign + 1, "0123456789*$");
    bool in_name = g_str_has_prefix(term + strspn(term, ": "), field_prefixes[FIELD_NAME]);
    return number && (in_name || sign[1 + number] == '/');
}

static char *without_comment(char *line)
{
    for (char *sign = line; (sign = strchr(sign, '#')); sign++)
        if (sign == line || (sign[-1] == ' ' && !is_number_sign(line, sign))) {
            *sign = '\0';
            break;
        }
    return g_strchomp(line);
}

static bool parse_rule(struct suppressions *suppressions, char *line, GError **error)
{
    char *colon = strchr(line, ':');
    if (!colon) {
        g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED, "%sexpected TYPE:PATTERN, as in %s",
                    *line == '{' ? "Valgrind's syntax is not supported; " : "", "thread:worker");
        return false;
    }
    *colon = '\0';
    const char *name = g_strchomp(line), *body = g_strchug(colon + 1);
    if (g_strv_contains(foreign_types, name))
        return true;

    struct rule rule = {.first_term = suppressions->terms->len};
    for (size_t i = 0; i < G_N_ELEMENTS(rule_types); i++)
        if (strcmp(name, rule_types[i].name) == 0)
            rule.type = &rule_types[i];
    if (!rule.type) {
        g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED,
                    "unknown type '%.40s': use thread, leaked, unjoined, outlived or background",
                    name);
        return false;
    }

    g_autofree char *padded = g_strconcat(" ", body, " ", NULL);
    g_auto(GStrv) terms = g_strsplit(padded, " && ", -1);
    for (char **term = terms; *term; term++) {
        if (!parse_term(suppressions->terms, rule.type, g_strstrip(*term))) {
            g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED,
                        "a pattern is empty; * matches everything");
            return false;
        }
    }
    rule.end_term = suppressions->terms->len;
    rule.source = g_strconcat(name, ":", body, NULL);
    g_array_append_val(suppressions->rules, rule);
    return true;
}

bool suppressions_parse(struct suppressions *suppressions, const char *file, const char *text,
                        size_t size, GError **error)
{
    if (size && memchr(text, '\0', size)) {
        g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED,
                    "%s: holds NUL bytes; save it as UTF-8 text", file);
        return false;
    }
    g_autofree char *copy = g_strndup(size ? text : "", size);
    g_autoptr(GString) line = g_string_new(NULL);
    const char *rest = copy;
    for (size_t number = 1; *rest; number++) {
        size_t length = strcspn(rest, "\r\n");
        g_string_append_len(g_string_truncate(line, 0), rest, (gssize)length);
        rest += length;
        rest += *rest == '\r';
        rest += *rest == '\n';

        /* On any line, since files get joined with cat and rules pasted from web pages. */
        g_string_replace(line, BYTE_ORDER_MARK, "", 1);
        g_string_replace(line, NO_BREAK_SPACE, " ", 0);
        char *rule = without_comment(g_strchug(g_strdelimit(line->str, "\t", ' ')));
        if (*rule && !parse_rule(suppressions, rule, error)) {
            g_prefix_error(error, "%s:%zu: ", file, number);
            return false;
        }
    }
    return true;
}

/* A set of terms has one bit for each. */
typedef uint64_t set_word;
enum { WORD_BITS = 64 };

static size_t set_words(const struct suppressions *suppressions)
{
    return suppressions->terms->len / WORD_BITS + 1;
}

static bool set_has(const set_word *set, guint term)
{
    return set[term / WORD_BITS] >> (term % WORD_BITS) & 1;
}

static void add_string_terms(struct suppressions *suppressions, const char *text, set_word *set)
{
    if (!text)
        return;
    set_word *matched = g_hash_table_lookup(suppressions->by_string, text);
    if (!matched) {
        matched = g_new0(set_word, set_words(suppressions));
        for (guint i = 0; i < suppressions->terms->len; i++)
            if (pattern_matches(g_array_index(suppressions->terms, struct term, i).pattern, text))
                matched[i / WORD_BITS] |= (set_word)1 << (i % WORD_BITS);
        g_hash_table_insert(suppressions->by_string, g_strdup(text), matched);
    }
    for (size_t i = 0; i < set_words(suppressions); i++)
        set[i] |= matched[i];
}

static void add_frame_terms(struct suppressions *suppressions, const struct frame *frame,
                            set_word *set)
{
    add_string_terms(suppressions, frame->function, set);
    add_string_terms(suppressions, frame->file, set);
    add_string_terms(suppressions, frame->module, set);
    if (!frame->function && frame->module) {
        g_autofree char *address =
            g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", basename(frame->module), frame->offset);
        add_string_terms(suppressions, address, set);
    }
}

/* The terms that some frame, every frame, the innermost and the outermost one satisfy. */
struct stack_terms {
    set_word *any, *every, *top, *start;
    set_word words[];
};

static const struct stack_terms *stack_terms(struct suppressions *suppressions,
                                             const struct stack *stack)
{
    struct stack_terms *terms = g_hash_table_lookup(suppressions->by_stack, stack);
    if (terms)
        return terms;

    size_t words = set_words(suppressions), bytes = words * sizeof(set_word);
    terms = g_malloc0(sizeof *terms + 4 * bytes);
    terms->any = terms->words;
    terms->every = terms->any + words;
    terms->top = terms->every + words;
    terms->start = terms->top + words;
    for (size_t f = 0; f < stack->count; f++) {
        set_word *frame = memset(terms->start, 0, bytes);
        add_frame_terms(suppressions, &stack->frames[f], frame);
        for (size_t i = 0; i < words; i++) {
            if (f == 0)
                terms->top[i] = terms->every[i] = frame[i];
            terms->any[i] |= frame[i];
            terms->every[i] &= frame[i];
        }
    }
    /* The frames that are missing could be anyone's. */
    if (stack->cut) {
        memset(terms->every, 0, bytes);
        memset(terms->start, 0, bytes);
    }
    g_hash_table_insert(suppressions->by_stack, (void *)stack, terms);
    return terms;
}

struct thread_terms {
    const struct finding *finding;
    const struct stack_terms *stack, *created;
};

static bool term_holds(const GArray *terms, guint index, const struct thread_terms *thread)
{
    const struct term *term = &g_array_index(terms, struct term, index);
    switch (term->field) {
    case FIELD_ANY_FRAME:
        return set_has(thread->stack->any, index) || set_has(thread->created->any, index);
    case FIELD_EVERY_FRAME:
        return set_has(thread->stack->every, index);
    case FIELD_STACK:
        return set_has(thread->stack->any, index);
    case FIELD_TOP:
        return set_has(thread->stack->top, index);
    case FIELD_START:
        return set_has(thread->stack->start, index);
    case FIELD_CREATED:
        return set_has(thread->created->any, index);
    case FIELD_NAME:
        return pattern_matches(term->pattern, thread->finding->name ?: "");
    default:
        return pattern_matches(term->pattern, thread->finding->wait);
    }
}

static struct rule *first_match(struct suppressions *suppressions, const struct finding *finding,
                                bool background)
{
    struct thread_terms thread = {finding, stack_terms(suppressions, finding->stack),
                                  stack_terms(suppressions, finding->created)};
    for (guint i = 0; i < suppressions->rules->len; i++) {
        struct rule *rule = &g_array_index(suppressions->rules, struct rule, i);
        bool holds = rule->type->background == background &&
                     rule->type->verdicts & VERDICT_BIT(finding->verdict);
        for (guint term = rule->first_term; holds && term < rule->end_term; term++)
            holds = term_holds(suppressions->terms, term, &thread);
        if (holds)
            return rule;
    }
    return NULL;
}

void suppressions_apply(struct suppressions *suppressions, struct process_report *process)
{
    for (guint i = 0; i < process->findings->len; i++) {
        struct finding *finding = process->findings->pdata[i];
        if (finding->suppressed)
            continue;
        /* However idle it is, a thread whose code has been unloaded crashes when it wakes. */
        bool unloaded =
            finding->verdict == VERDICT_OUTLIVED && finding->scope_kind == SCOPE_KIND_LIBRARY;
        if (!unloaded && first_match(suppressions, finding, true)) {
            finding->verdict = VERDICT_BACKGROUND;
            continue;
        }
        struct rule *rule = first_match(suppressions, finding, false);
        if (rule) {
            rule->hits++;
            finding->suppressed = true;
        }
    }
    g_hash_table_remove_all(suppressions->by_string);
    g_hash_table_remove_all(suppressions->by_stack);
}

void suppressions_describe_hits(const struct suppressions *suppressions, GString *out)
{
    for (guint i = 0; i < suppressions->rules->len; i++) {
        const struct rule *rule = &g_array_index(suppressions->rules, struct rule, i);
        if (rule->hits)
            g_string_append_printf(out, "suppressed %zu by %s\n", rule->hits, rule->source);
    }
}
