/* Compaction against a model that counts, for each checkpoint, how many are more recent. */
#include "backend/file/load.h"
#include "backend/file/serialize.h"
#include "ops/maintain/compact.h"
#include "support/random.h"
#include "support/test.h"

#include <inttypes.h>

enum {
    CHECKPOINTS_MAX = 40
};

static const char *const SESSIONS[] = {"a", "b", "é"};
static const char *const SPELLINGS[][2] = {{"a", "\\u0061"}, {"b", "\\u0062"}, {"é", "\\u00e9"}};
static const char *const TAGS[] = {"keep", "Keep", "milestone"};

struct checkpoint {
    size_t session;
    bool has_sequence;
    uint64_t sequence;
    unsigned tags; /* bits */
    const char *text;
};

struct trial {
    struct checkpoint checkpoints[CHECKPOINTS_MAX];
    size_t count;
    uint64_t recent;
    unsigned tags;
    const char *session;
};

static struct checkpoint checkpoint_draw(struct random *random, size_t id)
{
    struct checkpoint made = {.session = random_below(random, COUNT_OF(SESSIONS))};
    made.has_sequence = !random_one_in(random, 12);
    made.sequence = random_below(random, 12);
    if (random_one_in(random, 6))
        made.sequence = UINT64_MAX - made.sequence;
    struct buffer text = {0};
    buffer_printf(&text, "{\"id\":\"c%zu\",\"session_id\":\"%s\",\"tags\":[\"other\"", id,
                  SPELLINGS[made.session][random_below(random, 2)]);
    for (size_t t = 0; t < COUNT_OF(TAGS); t++) {
        if (!random_one_in(random, 5))
            continue;
        made.tags |= 1U << t;
        buffer_printf(&text, ",\"%s\"", TAGS[t]);
    }
    if (made.has_sequence)
        buffer_printf(&text, "],\"sequence_number\":%" PRIu64 "}", made.sequence);
    else
        buffer_add_string(&text, "]}");
    made.text = kept_buffer(&text).data;
    return made;
}

static bool model_keeps(const struct trial *trial, size_t index)
{
    const struct checkpoint *const own = &trial->checkpoints[index];
    if ((trial->session && trial->session != SESSIONS[own->session]) || !own->has_sequence ||
        (own->tags & trial->tags))
        return true;
    uint64_t later = 0;
    for (size_t i = 0; i < trial->count; i++) {
        const struct checkpoint *const other = &trial->checkpoints[i];
        later +=
            other->session == own->session && other->has_sequence &&
            (other->sequence > own->sequence || (other->sequence == own->sequence && i > index));
    }
    return later < trial->recent;
}

static struct text store_text(const struct trial *trial, bool is_compacted)
{
    struct buffer text = {0};
    buffer_add_string(&text, "{\"format\":\"entryfs\",\"version\":1,\"checkpoints\":[");
    const char *comma = "";
    for (size_t i = 0; i < trial->count; i++) {
        if (is_compacted && !model_keeps(trial, i))
            continue;
        buffer_printf(&text, "%s%s", comma, trial->checkpoints[i].text);
        comma = ",";
    }
    buffer_add_string(&text, "],\"notes\":[{\"id\":\"n\",\"session_id\":\"a\"}]}");
    return kept_buffer(&text);
}

static void trial_check(const struct trial *trial)
{
    const char *tags[COUNT_OF(TAGS)];
    struct compact_rules rules = {trial->recent, tags, 0, trial->session};
    for (size_t t = 0; t < COUNT_OF(TAGS); t++)
        if (trial->tags & (1U << t))
            tags[rules.tag_count++] = TAGS[t];
    size_t removed = 0;
    for (size_t i = 0; i < trial->count; i++)
        removed += !model_keeps(trial, i);

    struct error error = {0};
    struct compact_tally tally;
    CLEANUP(image_drop) struct image *image = NULL, *next = NULL;
    assert_int_equal(
        image_load_text(store_text(trial, false), &(struct load_options){0}, &image, &error), 0);
    assert_int_equal(compact_image(image, &rules, NULL, &next, &tally, &error), 0);
    assert_int_equal(tally.removed, removed);
    assert_int_equal(next != NULL, removed > 0);
    struct buffer result = {0};
    image_render(next ? next : image, &result);
    assert_text_equal(kept_buffer(&result), store_text(trial, true));
}

static void compaction_agrees_with_the_model(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t left = random_trials(2000, 100000); left > 0; left--) {
        struct trial trial = {.count = 1 + random_below(&random, CHECKPOINTS_MAX)};
        for (size_t i = 0; i < trial.count; i++)
            trial.checkpoints[i] = checkpoint_draw(&random, i);
        trial.recent = random_below(&random, 8);
        trial.tags = (unsigned)random_below(&random, 1U << COUNT_OF(TAGS));
        if (random_one_in(&random, 3))
            trial.session = SESSIONS[trial.checkpoints[0].session];
        trial_check(&trial);
        kept_release();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(compaction_agrees_with_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
