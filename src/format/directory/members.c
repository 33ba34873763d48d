#include "format/directory/members.h"

/* Another member would be lost without a word. */
static const struct other_members NO_PLACE = {"the file has no place for the member",
                                              "put it in one of the \"records\""};

const struct rule DIRECTORY_ENTRY_RULES[] = {
    {"id", JSON_STRING | JSON_NULL, .presence = RULE_ID},
    {"title", .types = JSON_STRING | JSON_NULL},
    {"project", .types = JSON_STRING | JSON_NULL},
    {"created", .types = JSON_STRING | JSON_NULL},
    {"updated", .types = JSON_STRING | JSON_NULL},
    {"path", .types = JSON_STRING | JSON_NULL},
    {"parent", .types = JSON_STRING | JSON_NULL},
    {"records", JSON_ARRAY, .presence = RULE_REQUIRED},
    {.refuses = &NO_PLACE},
};

static void keep_first(void *context, const struct problem *problem)
{
    struct error *const first = context;
    if (first->code == 0)
        error_describe(first, ERROR_INVALID, "%s", problem->message);
}

int directory_members_check(struct text entry, struct error *error)
{
    struct error first = {0};
    rules_inspect(DIRECTORY_ENTRY_RULES, entry, STAGE_DRAFT,
                  &(struct reporter){keep_first, &first, false});
    if (first.code < 0)
        *error = first;
    return first.code;
}
