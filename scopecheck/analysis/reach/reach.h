/* Conservative marking: which blocks could the running code get a pointer to? */
#pragma once

#include "analysis/reach/page_index.h"

struct reach;

/* Told of each watched block when it is reached. Returns false once nothing more can be learnt. */
typedef bool reach_listener(struct block block, const struct waker *root, void *data);

/* `watched` is an array of struct block, which must outlast the search. */
struct reach *reach_new(const struct process *process, const struct page_index *index,
                        GArray *areas, const GArray *watched, reach_listener *listener, void *data);
void reach_free(struct reach *reach);

/* Each of these follows its roots to the end. */
void reach_from_globals(struct reach *reach);
void reach_from_word(struct reach *reach, uint64_t word, struct waker root);
void reach_from_thread(struct reach *reach, const struct subject *subject);
