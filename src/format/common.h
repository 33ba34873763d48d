/* Forms, fresh values and checks that several formats share. */
#pragma once

#include "format/rule.h"

/* Any time that json_time reads: one refuses the rest, the other only warns of it. */
extern const struct form FORM_TIME;
extern const struct form FORM_TIME_ADVISED;
extern const struct form FORM_UNSIGNED;

/* For a rule's `make`: the present time, and the next number in the entry's "session_id". */
void common_make_now(struct buffer *value, struct text entry, const struct completion *completion);
void common_make_sequence(struct buffer *value, struct text entry,
                          const struct completion *completion);

/* Whether a value is one of these strings. The list ends with null. */
bool common_is_one_of(struct text value, const char *const *choices);
/* Whether a value is a string that begins with these ASCII characters, however it spells them. */
bool common_starts_with(struct text value, const char *prefix);

/* A UUID as a JSON string. */
struct quoted_uuid {
    char string[40];
};

struct quoted_uuid common_random_uuid(void);
