/* Forms, fresh values and checks that several formats share. */
#pragma once

#include "format/rule.h"

/* Parts of a time as regular expressions, for a form's `schema`. */
#define PATTERN_DATE                                                                               \
    "[0-9]{4}-((0[1-9]|1[0-2])-(0[1-9]|[12][0-9])|(0[13-9]|1[0-2])-30|(0[13578]|1[02])-31)"
#define PATTERN_MINUTE "([01][0-9]|2[0-3]):[0-5][0-9]"
#define PATTERN_SECOND "([0-5][0-9]|60)"

/* For an example whose id must be a UUID. */
#define EXAMPLE_UUID "0e7a3b1c-52d4-4f68-9a10-c3b5d7e9f246"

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
