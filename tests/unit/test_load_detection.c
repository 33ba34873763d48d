/* What a file is taken for when some of its elements are untypical, or it is one entry alone. */
#include "backend/file/load.h"
#include "backend/file/serialize.h"
#include "ops/maintain/check.h"
#include "ops/recover/salvage.h"
#include "test_format.h"

#define CHAT "{'id':'c','mapping':{},'current_node':null,'safe_urls':[]}"
#define NOTE "{'id':'3f9a1c2e','title':'t','body':'','tags':[],'createdAt':'2026-01-01T00:00:00Z'}"
#define ENTITY "{'type':'entity','name':'a','entityType':'b','observations':[]}"

static struct image *loaded(const char *file, const char *remembered)
{
    struct image *image = NULL;
    struct error error = {0};
    const struct load_options options = {.remembered = format_find(remembered),
                                         .file_name = "s.json"};
    if (image_load_text(quoted(file), &options, &image, &error) < 0)
        test_fail("%s: %s", file, error.message);
    return image;
}

static struct text rendered(const struct image *image)
{
    struct buffer out = {0};
    image_render(image, &out);
    return kept_buffer(&out);
}

/* The format, then each directory and how many entries it has. */
static struct text outline(const char *file, const char *remembered)
{
    CLEANUP(image_drop) struct image *image = loaded(file, remembered);
    assert_text_equal(rendered(image), quoted(file));
    struct buffer out = buffer_of(text_of(image->format->name));
    for (size_t c = 0; c < image->count; c++)
        buffer_printf(&out, " %s:%zu", image->collections[c].directory.string,
                      image->collections[c].count);
    return kept_buffer(&out);
}

static void no_single_element_decides(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{'roles':[null,{'id':2},{'id':3}],'profiles':[]}", "json roles:3 profiles:0"},
        {"{\n'roles':[null,null,null,{'id':2}]}", "json roles:4"},
        {"{'roles':['x',{'id':2}],'words':['a','b',{}]}", "json roles:2"},
        {"[null," CHAT "]", "chatgpt conversations:2"},
        {"[{'id':1}," CHAT "," CHAT "]", "chatgpt conversations:3"},
        {"[" CHAT ",{'id':1},{'id':2}]", "json entries:3"},
        {"{'id':1}\n" ENTITY "\n" ENTITY, "mcp-memory entities:3 relations:0"},
        {ENTITY "\n{'id':1}\n{'id':2}", "jsonl entries:3"},
        {"{'version':1,'notes':[{'x':1}," NOTE "," NOTE "]}", "jotter notes:3"},
        {"{'version':1,'notes':[null,{'x':1},{'x':2}]}", "json notes:3"},
        {"{'entries':[null,{'choffDocument':{}}]}", "choff conversations:2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text(outline(cases[i][0], NULL), cases[i][1]);
}

static void a_store_with_state_keeps_its_format(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"[{'id':1}," CHAT "," CHAT "]", "json", "json entries:3"},
        {"[" CHAT ",{'id':1},{'id':2}]", "chatgpt", "chatgpt conversations:3"},
        {"[" CHAT "," CHAT "]", "json", "chatgpt conversations:2"},
        {"{'id':1}\n" ENTITY "\n" ENTITY, "jsonl", "jsonl entries:3"},
        {"{'version':1,'notes':[{'x':1}," NOTE "," NOTE "]}", "json", "json notes:3"},
        {"{'version':1,'notes':[null,{'x':1},{'x':2}]}", "jotter", "jotter notes:3"},
        {"{'entries':[{'choffDocument':{}},{},{}]}", "choff", "choff conversations:3"},
        {"{\n'uuid':'u','chat_messages':[{}]}", "json", "json chat_messages:1"},
        {CHAT, "jsonl", "jsonl entries:1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text(outline(cases[i][0], cases[i][1]), cases[i][2]);
}

static void one_chat_is_a_store_that_can_grow_and_shrink(void **state)
{
    (void)state;
    assert_text(outline("\xef\xbb\xbf " CHAT "\r\n", NULL), "chatgpt conversations:1");
    assert_text(outline("{\n'uuid':'u','chat_messages':[{}]}", NULL), "claude conversations:1");
    assert_text(outline("{\n'id':'w','chat':{'messages':[]}}", NULL), "open-webui conversations:1");
    assert_text(outline("{\n'id':'c'}", "chatgpt"), "chatgpt conversations:1");

    CLEANUP(image_drop) struct image *image = loaded(CHAT "\n", NULL);
    assert_int_equal(collection_add(image->collections, quoted("{'id':'d'}"), &(struct error){0}),
                     0);
    assert_json(compact(json_root(rendered(image))), "[" CHAT ",{'id':'d'}]");
    collection_strike(image->collections, 0);
    collection_strike(image->collections, 1);
    collection_sweep(image->collections);
    assert_text(rendered(image), "[]\n");
}

static void one_chat_is_salvaged_as_one_chat(void **state)
{
    (void)state;
    CLEANUP(salvage_release) struct salvage salvage = {0};
    assert_int_equal(salvage_text(&salvage, quoted(CHAT "ls':[]}"), NULL, &(struct load_options){0},
                                  &(struct error){0}),
                     0);
    assert_json(rendered(salvage.image), CHAT);
}

static void chats_that_lost_their_bracket_are_all_salvaged(void **state)
{
    (void)state;
    CLEANUP(salvage_release) struct salvage salvage = {0};
    assert_int_equal(salvage_text(&salvage, quoted(CHAT "," CHAT "]"), NULL,
                                  &(struct load_options){0}, &(struct error){0}),
                     0);
    assert_json(rendered(salvage.image), "[" CHAT "," CHAT "]");
}

static void content_that_is_not_shown_gets_a_warning(void **state)
{
    (void)state;
    static const struct {
        const char *file;
        const char *remembered;
        bool warns;
    } cases[] = {
        {"{'data':{'items':[{'id':1}]},'errors':[]}", NULL, true},
        {"{\n'id':'n','title':'milk','tags':[]}", NULL, true},
        {"{'words':['a','b'],'tags':[]}", NULL, true},
        {CHAT, "json", true},
        {"{'version':3,'posts':[],'meta':{}}", NULL, false},
        {"{'version':'1','entries':[],'metadata':{'totalWrites':0}}", NULL, false},
        {"{'data':{'a':1},'posts':[{}]}", NULL, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(image_drop) struct image *image = loaded(cases[i].file, cases[i].remembered);
        assert_int_equal(check_hidden_content(image) != NULL, cases[i].warns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_single_element_decides),
        cmocka_unit_test(a_store_with_state_keeps_its_format),
        cmocka_unit_test(one_chat_is_a_store_that_can_grow_and_shrink),
        cmocka_unit_test(one_chat_is_salvaged_as_one_chat),
        cmocka_unit_test(chats_that_lost_their_bracket_are_all_salvaged),
        cmocka_unit_test(content_that_is_not_shown_gets_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, release_kept);
}
