/*
 * The tables of LangGraph's SqliteSaver, from Python or JavaScript, as entries:
 *
 *     {"thread_id", "checkpoint_ns", "checkpoint_id", "parent_checkpoint_id", "type", "checkpoint",
 *      "metadata", "writes": [{"task_id", "idx", "channel", "type", "value"}]}
 *
 * "type" says how the value after it is serialized. A value that cannot be read, such as a pickled
 * or an encrypted one, is {"$opaque": BASE64}.
 */
#pragma once

#include "format/database.h"

extern const struct database_schema LANGGRAPH_DATABASE;

bool langgraph_is_opaque(struct text value);
/* Reports what the tables cannot hold, in an entry that follows the rules. */
void langgraph_inspect_rows(struct text entry, const struct reporter *reporter);
