/* Rendering a long value a part at a time. The parts add up to what json_render makes. */
#pragma once

#include "json/layout.h"

/* A place between two tokens. {0} is the start. */
struct json_place {
    uint32_t offset; /* in the value; its size at the end */
    uint32_t depth : 31;
    bool just_opened : 1; /* a container */
};

/*
 * Adds the tokens that begin within `reach` bytes, and moves the place on. The last of them is left
 * for the next call, unless the value ends there. So a long token may keep the place where it is.
 */
void json_render_part(struct buffer *out, struct text value, const struct json_layout *layout,
                      struct json_place *place, size_t reach);
