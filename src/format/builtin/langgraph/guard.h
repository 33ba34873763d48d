/*
 * A checkpoint names modules and classes, which LangGraph imports and calls when it loads it. So
 * whoever could change those names could run code in the owner. The same goes for a pickle.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

/*
 * The `check_change` of format/database.h. An edit may remove objects, and repeat those whose class
 * the checkpoint has. It may not bring a new class, give an object another, touch an opaque value,
 * or take away a member that LangGraph needs.
 */
int langgraph_check_change(struct text entry, struct text previous, struct text original,
                           struct error *error);
