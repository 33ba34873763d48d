/* Tables that say which members an object has, and how to supply those that it lacks. */
#pragma once

#include "format/entry_type.h"
#include "json/value.h"

enum {
    RULES_MAX = 64 /* rows in one table */
};

enum presence {
    RULE_OPTIONAL,
    RULE_REQUIRED,
    RULE_ID, /* required, and supplied by whoever knows the entry's name */
};

/* What a value must look like, beyond its type. It has `choices`, or else `accepts`. */
struct form {
    const char *name; /* "a UUID" */
    const char *advice;
    const char *const *choices; /* the strings that it may be; the list ends with null */
    bool (*accepts)(struct text value);
    /*
     * As much of `accepts` as JSON Schema can state, and never more: members of a schema, with '
     * for ". A form that only warns needs none.
     */
    const char *schema;
    bool only_warns;
};

/* The message for a member that an object may not have: CAUSE "KEY"; ADVICE */
struct other_members {
    const char *cause;
    const char *advice;
};

/*
 * The rule for one member of an object. A table ends with a row that has no key. A member that has
 * no row may hold anything, unless that last row has `refuses`.
 */
struct rule {
    const char *key;
    unsigned types;             /* json_type bits; 0 allows any */
    unsigned element_types;     /* of an array's elements or an object's values; 0 allows any */
    const struct rule *members; /* of the object, or of each object in the array */
    const struct form *form;

    enum presence presence;
    const char *unless; /* not required if the member with this key is there */
    struct {
        const char *key;
        const char *string;
    } only_if; /* if set, required only where that member is that string */

    /*
     * A required member with one of these is completed, in the order of the table: from the
     * previous entry if that has a valid one, else with this JSON or what this function adds.
     * Members of an array's elements are never completed.
     */
    const char *fresh;
    void (*make)(struct buffer *value, struct text entry, const struct completion *completion);
    /* The previous entry's value is reused only if the member at this path is unchanged. */
    const char *source;
    bool goes_first; /* it is added before the other members; only at the top level */

    /* Only in the last row, which speaks of the object as a whole. */
    const struct other_members *refuses;
    const char *schema; /* what the type's `validate` asks of the object, written as a form's is */
};

/* Reads each member of `object` once. Null `rules` allow anything. */
void rules_inspect(const struct rule *rules, struct text object, enum entry_type_stage stage,
                   const struct reporter *reporter);
/* Whether it is a problem if the member is missing, `unless` and `only_if` aside. */
bool rule_is_due(const struct rule *rule, enum entry_type_stage stage);
/* The row without a key. */
const struct rule *rules_end(const struct rule *rules);
/* Whether there is a row for this key, a JSON string. */
bool rules_have(const struct rule *rules, struct text key);
void rules_complete(const struct rule *rules, struct buffer *document,
                    const struct completion *completion);

/* Skips a warning that the reporter does not want. */
void reporter_printf(const struct reporter *reporter, const char *at, bool is_warning,
                     const char *format, ...) PRINTF_LIKE(4, 5);
