/* What the tests of scopes share. */
#pragma once

#include "support/findings.h"

/* Returns the first finding with this verdict, after checking what it is said to have outlived. */
static inline json_t *expect_scope(const struct run *run, const char *verdict, const char *kind,
                                   const char *name)
{
    json_t *finding = finding_with(run, "verdict", verdict);
    json_t *scope = json_object_get(finding, "scope");
    expect(run,
           g_str_equal(text_of(scope, "kind"), kind) && g_str_equal(text_of(scope, "name"), name),
           "its scope is not the %s %s", kind, name);
    return finding;
}
