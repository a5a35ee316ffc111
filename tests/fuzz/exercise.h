/* Puts a snapshot through all that follows it. */
#pragma once

#include "analysis/analysis.h"

/* Analyses it and writes every kind of report. Returns a bit for each enum reason that it found. */
unsigned exercise_analysis(struct snapshot *snapshot);
