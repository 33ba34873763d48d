#include "test_format.h"

#define TYPE type_of("forge", 0)
#define ID "'d23f0824-128b-4f33-8c5c-7fd0a6a3a450'"
#define SESSION "'6513270e-269e-4d37-b2a7-4de452e6b438'"
#define TIME "'2026-12-25T10:15:00.250Z'"

static struct text entry_at(size_t index)
{
    return sample_entry("forge.json", "checkpoints", index);
}

/* Why a sample checkpoint is refused with this member, or "". */
static struct text refusal(const char *path, const char *value)
{
    struct error error = {0};
    entry_type_validate(TYPE, with(entry_at(0), path, value), STAGE_DRAFT, &error);
    return text_of(kept_printf("%s", error.message));
}

/* The checksums here were computed with Python's json and hashlib. */
static void a_message_alone_becomes_a_whole_checkpoint(void **state)
{
    (void)state;
    const struct text entry = completed(TYPE, quoted("{'id':" ID ",'message':'m'}"), TEXT_NONE);
    assert_json(entry, "{'id':" ID ",'message':'m','timestamp':" TIME ",'session_id':" SESSION
                       ",'sequence_number':38,'tags':[],'state':{'session_id':" SESSION
                       ",'started_at':" TIME ",'checkpoint_timestamp':" TIME ",'working_dir':null,"
                       "'env_vars':{},'metrics':{'checkpoints_created':0,'hypotheses_tested':0,"
                       "'verifications_run':0,'gaps_filled':0},'hypothesis_state':null},"
                       "'trigger':'Manual','checksum':"
                       "'dd36175f1f97d3cb1a1f5ecaefef5d3ee98088b6052d914d9c0089c49020937f'}");
    assert_text(problems(TYPE, entry, STAGE_STORED), "");
    const struct text escaped = with(entry, "message", "'\\u00e9\\/\\ud83c\\udf0a\\u000a\\u0001'");
    assert_member(derived(TYPE, escaped, entry), "checksum",
                  "'547ba8e2a8d48452c161c95d5f752b4099152e3788d5086767588d5b85c35df9'");
}

static void fresh_values_are_as_the_producer_writes_them(void **state)
{
    (void)state;
    const struct text draft = quoted("{'id':" ID ",'message':'m'}");
    const struct completion bare = {.now = NOW - 250 * MILLISECOND};
    const struct text entry = completed_with(TYPE, draft, &bare);
    assert_member(entry, "timestamp", "'2026-12-25T10:15:00Z'");
    assert_text(problems(TYPE, entry, STAGE_STORED), "");
    assert_false(json_equal(json_get(entry, "session_id"),
                            json_get(completed_with(TYPE, draft, &bare), "session_id")));
    const struct text other = with(with(entry_at(0), "state.session_id", ID), "session_id", NULL);
    assert_member(completed(TYPE, other, TEXT_NONE), "session_id", ID);
}

static void a_wrong_checksum_is_only_a_warning(void **state)
{
    (void)state;
    for (size_t index = 0; index < 4; index++)
        assert_text(problems(TYPE, entry_at(index), STAGE_STORED),
                    index != 2
                        ? ""
                        : "warning: \"checksum\" does not match the other fields, as is common "
                          "in forge's own exports; any edit of the checkpoint refreshes it");
    assert_text(refusal("checksum", "'0'"), "");
}

static void the_checksum_is_refreshed_by_an_edit_of_what_it_covers(void **state)
{
    (void)state;
    const struct text wrong = entry_at(2);
    const struct text edited = with(wrong, "message", "'new'");
    const struct text refreshed = derived(TYPE, edited, wrong);
    assert_text(problems(TYPE, refreshed, STAGE_STORED), "");
    assert_text_equal(with(refreshed, "checksum", NULL), with(edited, "checksum", NULL));
    assert_text_equal(derived(TYPE, edited, TEXT_NONE), edited);

    const struct text annotated = with(compact(wrong), "note", "1");
    assert_text_equal(derived(TYPE, annotated, wrong), annotated);
    assert_text_equal(completed(TYPE, with(wrong, "checksum", NULL), wrong), wrong);
}

static void the_checksum_covers_the_fields_in_the_producers_order(void **state)
{
    (void)state;
    struct text entry = with(entry_at(0), "state.hypothesis_state", NULL);
    entry = with(with(entry, "id", NULL), "id", ID);
    entry = with(with(entry, "state.metrics.hypotheses_tested", NULL),
                 "state.metrics.hypotheses_tested", "0");
    assert_text(problems(TYPE, with(entry, "state.unknown", "1"), STAGE_STORED), "");
}

static void ids_are_uuids(void **state)
{
    (void)state;
    assert_text(refusal("id", NULL), "");
    assert_text(refusal("id", "'D23F0824-128B-4F33-8C5C-7FD0A6A3A450'"), "");
    static const char *const wrong[] = {"'shop'", "''", "'d23f0824-128b-4f33-8c5c-7fd0a6a3a45g'",
                                        "'d23f0824-128b-4f33-8c5c-7fd0a6a3a4500'",
                                        "'d23f0824-128b-4f33-8c5c-7fd0a6a3a45\\u0000'"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_json(refusal("id", wrong[i]), "'id' is not a UUID; use one from uuidgen");
    assert_json(refusal("state.session_id", "'default'"),
                "'state.session_id' is not a UUID; use one from uuidgen");
}

static void times_are_whole(void **state)
{
    (void)state;
    static const char *const right[] = {"'2026-02-19T10:00:00Z'", "'2026-02-19t10:00:00.1-01:30'",
                                        "'2026-02-19 10:00:00+0100'"};
    static const char *const wrong[] = {
        "'2026-02-19'",           "'2026-02-19T10:00:00'",   "'2026-02-19T10:00Z'",
        "'2026-02-30T10:00:00Z'", "'2026-02-19T10:00:00.Z'", "'1798193700'"};
    for (size_t i = 0; i < COUNT_OF(right); i++)
        assert_text(refusal("timestamp", right[i]), "");
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_json(refusal("timestamp", wrong[i]),
                    "'timestamp' is not an RFC 3339 time; write it like '2026-12-25T10:15:00Z'");
}

static void triggers_are_the_producers(void **state)
{
    (void)state;
    assert_text(refusal("trigger", "{'Automatic':'ContextCompactionWarning'}"), "");
    static const char *const wrong[] = {"'manual'", "'Automatic'", "{'Automatic':'Manual'}",
                                        "{'Automatic':'GapFilled','x':1}", "['Manual']"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_contains(refusal("trigger", wrong[i]),
                        "\"trigger\" is not a trigger; use \"Manual\"");
}

static void the_state_is_strictly_typed(void **state)
{
    (void)state;
    assert_json(refusal("state.env_vars", NULL),
                "'state.env_vars' is missing; add it as an object");
    assert_json(refusal("state.env_vars.PORT", "80"),
                "'state.env_vars.PORT' is a number; make it a string");
    assert_json(refusal("state.working_dir", "[]"),
                "'state.working_dir' is an array; make it a string or null");
    assert_contains(refusal("state.metrics.gaps_filled", "1.0"),
                    "\"state.metrics.gaps_filled\" is not a whole number");
    assert_text(refusal("sequence_number", "18446744073709551615"), "");
    assert_contains(refusal("sequence_number", "18446744073709551616"), "not a whole number");
}

static void a_lone_surrogate_is_refused(void **state)
{
    (void)state;
    assert_text(refusal("message", "'\\ud83e\\udd80 \\\\ud83e'"), "");
    assert_json(
        refusal("tags", "['a\\udd80']"),
        "'tags' holds \\udd80, half of a surrogate pair, which forge cannot read; remove it "
        "or write the whole character");
}

#define HYPOTHESIS_ID "'6f1c2a9e-0b7d-4c58-9a31-5e8d2f7b4c10'"

static void a_hypothesis_state_is_checked_throughout(void **state)
{
    (void)state;
    const struct text sound = quoted(
        "{'hypotheses':[{'id':" HYPOTHESIS_ID ",'statement':'The cache is stale','prior':0.5,"
        "'posterior':1e-3,'status':'UnderTest','created_at':" TIME ",'updated_at':" TIME "}],"
        "'dependencies':[[" HYPOTHESIS_ID "," HYPOTHESIS_ID "]],'captured_at':" TIME
        ",'sequence':4}");
    static const char *const cases[][3] = {
        {"hypotheses", "x", "hypotheses\" is missing"},
        {"statement", "x", "statement\" is missing"},
        {"0.5", "\"0.5\"", "prior\" is a string"},
        {"1e-3", "1e999", "posterior\" is not a number that forge can hold"},
        {"1e-3", "0.2e309", "posterior\" is not a number that forge can hold"},
        {"1e-3", "-20E+307", "posterior\" is not a number that forge can hold"},
        {"UnderTest", "Open", "status\" is not a status"},
        {"[[", "[[1,", "dependencies\" is not an array of pairs"},
        {"captured_at", "x", "captured_at\" is missing"},
        {":4}", ":-4}", "sequence\" is not"},
    };
    assert_lacks(refusal("state.hypothesis_state", sound.data), "hypothesis_state");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(
            refusal("state.hypothesis_state", kept_replace(sound, cases[i][0], cases[i][1]).data),
            cases[i][2]);
    assert_lacks(refusal("state.hypothesis_state", kept_replace(sound, "1e-3", "0.9e308").data),
                 "posterior");
    assert_contains(refusal("state.hypothesis_state", "{}"), "is missing");
    assert_lacks(refusal("state.working_dir", NULL), "working_dir");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hypothesis_state_is_checked_throughout),
        cmocka_unit_test(a_message_alone_becomes_a_whole_checkpoint),
        cmocka_unit_test(fresh_values_are_as_the_producer_writes_them),
        cmocka_unit_test(a_wrong_checksum_is_only_a_warning),
        cmocka_unit_test(the_checksum_is_refreshed_by_an_edit_of_what_it_covers),
        cmocka_unit_test(the_checksum_covers_the_fields_in_the_producers_order),
        cmocka_unit_test(ids_are_uuids),
        cmocka_unit_test(times_are_whole),
        cmocka_unit_test(triggers_are_the_producers),
        cmocka_unit_test(the_state_is_strictly_typed),
        cmocka_unit_test(a_lone_surrogate_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, release_kept);
}
