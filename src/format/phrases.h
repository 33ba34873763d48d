/*
 * The words with which the commands' help names an owner. Help texts are constants, so these are
 * macros and not members of struct format.
 */
#pragma once

/* Whose document `export --session` writes. */
#define PHRASE_SESSION_OWNER "forge"
/* Whose markers the search filters from context: to source: look for. */
#define PHRASE_MARKER_OWNER "CHOFF"
/* Where a real owner keeps its store, for an example. */
#define PHRASE_EXAMPLE_STORE "~/.choff/conversations.json"
