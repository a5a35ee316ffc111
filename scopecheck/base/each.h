/* Loops over GLib's arrays, which must not change size meanwhile. `name` is a pointer to `type`. */
#pragma once

#include <glib.h>

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_EACH(type, name, pointers)                                                       \
    for (type * name, **name##_at = (type **)(pointers)->pdata;                              \
         name##_at - (type **)(pointers)->pdata < (pointers)->len && (name = *name##_at, 1); \
         name##_at++)

#define FOR_EACH_ELEMENT(type, name, array)          \
    for (type *name = (type *)(void *)(array)->data; \
         name - (type *)(void *)(array)->data < (array)->len; name++)
// NOLINTEND(bugprone-macro-parentheses)
