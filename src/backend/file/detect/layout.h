/* Finding how a file is indented and spelled, so that new entries are written the same way. */
#pragma once

#include "model/image.h"

/*
 * Gives each collection its layout, and the white space around and between its entries. `document`
 * is the whole value of a carved image, whose envelope may be as little as {}. False without
 * memory.
 */
bool layouts_detect(struct image *image, struct text document);
