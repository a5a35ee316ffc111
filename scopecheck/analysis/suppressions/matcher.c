#include "analysis/suppressions/matcher.h"

#include "analysis/frames/primitive.h"
#include "analysis/suppressions/subject.h"
#include "target/symbols/short_name.h"

#include <string.h>

struct matcher {
    const GArray *terms;
    const struct process_report *process;
    char *program;
    const char *script; /* or NULL */
    /* Threads share stacks and stacks share strings, so each is matched once: these map a string
     * or stack to the set of terms that it satisfies. */
    GHashTable *by_string, *by_stack;
};

struct matcher *matcher_new(const struct rules *rules, const struct process_report *process)
{
    struct matcher *matcher = g_new(struct matcher, 1);
    *matcher = (struct matcher){rules->terms,
                                process,
                                subject_program(process),
                                subject_script(process),
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return matcher;
}

void matcher_free(struct matcher *matcher)
{
    g_free(matcher->program);
    g_hash_table_unref(matcher->by_string);
    g_hash_table_unref(matcher->by_stack);
    g_free(matcher);
}

/* A set of terms has one bit for each. */
typedef uint64_t set_word;
enum { WORD_BITS = 64 };

static size_t set_words(const struct matcher *matcher)
{
    return matcher->terms->len / WORD_BITS + 1;
}

static bool set_has(const set_word *set, guint term)
{
    return set[term / WORD_BITS] >> (term % WORD_BITS) & 1;
}

static void add_string_terms(struct matcher *matcher, const char *text, set_word *set)
{
    if (!text)
        return;
    set_word *matched = g_hash_table_lookup(matcher->by_string, text);
    if (!matched) {
        matched = g_new0(set_word, set_words(matcher));
        for (guint i = 0; i < matcher->terms->len; i++)
            if (pattern_matches(g_array_index(matcher->terms, struct term, i).pattern, text))
                matched[i / WORD_BITS] |= (set_word)1 << (i % WORD_BITS);
        g_hash_table_insert(matcher->by_string, g_strdup(text), matched);
    }
    for (size_t i = 0; i < set_words(matcher); i++)
        set[i] |= matched[i];
}

static void add_frame_terms(struct matcher *matcher, const struct frame *frame, set_word *set)
{
    g_autofree char *shortened = frame->function ? short_name(frame->function) : NULL;
    add_string_terms(matcher, frame->function, set);
    add_string_terms(matcher, shortened, set);
    add_string_terms(matcher, frame->file, set);
    add_string_terms(matcher, frame->module, set);
    if (!frame->function && frame->module) {
        g_autofree char *address =
            g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", basename(frame->module), frame->offset);
        add_string_terms(matcher, address, set);
    }
}

/* The terms that some frame, every frame, the innermost and the outermost one satisfy. */
struct stack_terms {
    set_word *any, *every, *top, *start;
    set_word words[];
};

static const struct stack_terms *stack_terms(struct matcher *matcher, const struct stack *stack)
{
    struct stack_terms *terms = g_hash_table_lookup(matcher->by_stack, stack);
    if (terms)
        return terms;

    size_t words = set_words(matcher), bytes = words * sizeof(set_word);
    terms = g_malloc0(sizeof *terms + 4 * bytes);
    terms->any = terms->words;
    terms->every = terms->any + words;
    terms->top = terms->every + words;
    terms->start = terms->top + words;
    for (size_t f = 0; f < stack->count; f++) {
        set_word *frame = memset(terms->start, 0, bytes);
        add_frame_terms(matcher, &stack->frames[f], frame);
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
    g_hash_table_insert(matcher->by_stack, (void *)stack, terms);
    return terms;
}

struct thread_terms {
    const struct finding *finding;
    const struct stack_terms *stack, *created;
    const struct stack_terms *tail_callers; /* or NULL */
};

static bool wait_matches(const struct pattern *pattern, const struct finding *finding)
{
    if (pattern_matches(pattern, finding->wait))
        return true;
    g_autofree char *primitive = finding->blocked ? stack_primitive(finding->stack) : NULL;
    return primitive && pattern_matches(pattern, primitive);
}

static bool test_matches(const struct matcher *matcher, const struct pattern *pattern,
                         const struct finding *finding)
{
    g_autofree char *test = subject_test(matcher->process, finding);
    return pattern_matches(pattern, test ?: UNKNOWN_TEST);
}

static bool term_holds(const struct matcher *matcher, guint index,
                       const struct thread_terms *thread)
{
    const struct term *term = &g_array_index(matcher->terms, struct term, index);
    switch (term->field) {
    case FIELD_ANY_FRAME:
        return set_has(thread->stack->any, index) || set_has(thread->created->any, index);
    case FIELD_EVERY_FRAME:
        return set_has(thread->stack->every, index);
    case FIELD_STACK:
        return set_has(thread->stack->any, index) ||
               (pattern_matches(term->pattern, UNKNOWN_TARGET) &&
                subject_may_lack_target(thread->finding));
    case FIELD_TOP:
        return set_has(thread->stack->top, index);
    case FIELD_START:
        return set_has(thread->stack->start, index);
    case FIELD_CREATED:
        return set_has(thread->created->any, index) ||
               (thread->tail_callers && set_has(thread->tail_callers->any, index));
    case FIELD_NAME:
        return pattern_matches(term->pattern, thread->finding->name ?: "");
    case FIELD_TEST:
        return test_matches(matcher, term->pattern, thread->finding);
    case FIELD_PROGRAM:
        return pattern_matches(term->pattern, matcher->program) ||
               pattern_matches(term->pattern, subject_command(matcher->process)) ||
               (matcher->script && pattern_matches(term->pattern, matcher->script));
    default:
        return wait_matches(term->pattern, thread->finding);
    }
}

/* A baseline that has a thread which merely lingers must not hide its deadlock later. */
static bool covers_verdict(const struct rule *rule, const struct finding *finding)
{
    if (rule->limit && reason_is_deadlock(finding->reason))
        return rule->verdicts == VERDICT_BIT(VERDICT_LEAKED);
    return rule->verdicts & VERDICT_BIT(finding->verdict);
}

bool matcher_holds(struct matcher *matcher, const struct rule *rule, const struct finding *finding)
{
    if (!covers_verdict(rule, finding))
        return false;
    /* A frame that is only possible is good enough where a limit bounds the harm. */
    bool guesses = rule->limit && !rule->background && finding->tail_callers;
    struct thread_terms thread = {finding, stack_terms(matcher, finding->stack),
                                  stack_terms(matcher, finding->created),
                                  guesses ? stack_terms(matcher, finding->tail_callers) : NULL};
    for (guint term = rule->first_term; term < rule->end_term; term++)
        if (!term_holds(matcher, term, &thread))
            return false;
    return true;
}
