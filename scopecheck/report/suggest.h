/* Writes the suppression for a finding, for --gen-suppressions. */
#pragma once

#include "analysis/findings/findings.h"

/* One line, without its newline, that is safe for a terminal and matches the finding on the next
 * run too, wherever its thread then happens to be. */
char *suggest_suppression(const struct finding *finding);
