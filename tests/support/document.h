/* Random JSON. The texts are kept (support/test.h). */
#pragma once

#include "support/random.h"
#include "support/test.h"

/* A compact value, nested at most `depth` deep, spelt as JSON.stringify would. Keys may repeat. */
struct text document_random(struct random *random, size_t depth);
/* The same tokens, with random spacing and random escapes. */
struct text document_respell(struct random *random, struct text value);
/* A compact copy in which some members and characters are changed, removed or added. */
struct text document_mutate(struct random *random, struct text value);
