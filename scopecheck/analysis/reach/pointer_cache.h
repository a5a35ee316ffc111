/* A packed copy of the pointers alone. A long chain jumps to another page at each link, and reading
 * that page from the process every time would take ten times as long. */
#pragma once

#include "analysis/reach/page_index.h"

struct digest;

/* Takes in as many of the survey's pages as fit in a small share of their size. NULL if there is no
 * room, or memory cannot be read. */
struct digest *digest_new(const struct survey *survey);
void digest_free(struct digest *digest);

/* Hints that digest_read is about to be called for this page. */
void digest_prefetch(const struct digest *digest, const struct page *page);

/* Copies the pointers that lie within `part` of the page to `pointers`, which has room for
 * PAGE_WORDS. Returns how many; or -1 if the digest lacks the page. */
int digest_read(const struct digest *digest, const struct page *page, struct range part,
                uint64_t *pointers);
