/* The scanner's shortcut through the inside of a value, where it has no event to report. */
#pragma once

#include "json/scanner.h"

/*
 * Takes whole tokens from `at` on, and returns where it stopped, which may be `at` itself. It stops
 * before any event or error, and may stop earlier, so the scanner's own steps alone decide those.
 * The scanner must be between tokens, inside a container whose elements are not watched.
 */
const char *json_fast_forward(struct json_scanner *scanner, const char *at, const char *end);
