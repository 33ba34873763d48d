/* The knowledge graph of @modelcontextprotocol/server-memory. */
#include "base/utf8.h"
#include "format/builtin/builtin.h"
#include "format/graph.h"
#include "format/rule.h"
#include "format/transcript/turns.h"
#include "json/string.h"

static const struct form ENTITY_TYPE = {"\"entity\"",
                                        "make it that, or save a relation in relations/",
                                        .choices = (const char *const[]){"entity", NULL}};
static const struct form RELATION_TYPE = {"\"relation\"",
                                          "make it that, or save an entity in entities/",
                                          .choices = (const char *const[]){"relation", NULL}};

/* "type" goes first, where the server puts it, so that the server's next write changes nothing. */
static const struct rule ENTITY_RULES[] = {
    {"type", .form = &ENTITY_TYPE, .presence = RULE_REQUIRED, .fresh = "\"entity\"",
     .goes_first = true},
    {"name", JSON_STRING, .presence = RULE_ID},
    {"entityType", JSON_STRING, .presence = RULE_REQUIRED},
    {"observations", JSON_ARRAY, JSON_STRING, .presence = RULE_REQUIRED, .fresh = "[]"},
    {0},
};

static const struct rule RELATION_RULES[] = {
    {"type", .form = &RELATION_TYPE, .presence = RULE_REQUIRED, .fresh = "\"relation\"",
     .goes_first = true},
    {"from", JSON_STRING, .presence = RULE_REQUIRED},
    {"to", JSON_STRING, .presence = RULE_REQUIRED},
    {"relationType", JSON_STRING, .presence = RULE_REQUIRED},
    {0},
};

static bool entity_turns(struct text entry, struct turns *turns)
{
    const struct text observations = json_get(entry, "observations");
    if (json_type(observations) != JSON_ARRAY)
        return false;
    turns_add_body(turns, entry, "entityType");
    for (struct json_cursor at = json_cursor(observations); json_next(&at);)
        turns_add(turns, PART_ITEM, at.value);
    return true;
}

static void relation_label(struct text entry, struct buffer *out)
{
    json_decode(out, json_get(entry, "from"));
    buffer_add_byte(out, ' ');
    json_decode(out, json_get(entry, "relationType"));
    buffer_add_byte(out, ' ');
    json_decode(out, json_get(entry, "to"));
}

static void relation_inspect_links(struct text entry, const struct id_lookup *ids,
                                   const struct reporter *reporter)
{
    static const char *const ends[] = {"from", "to"};
    const struct entry_type *const entity = &FORMAT_MCP_MEMORY.types[0];
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const struct text name = json_get(entry, ends[i]);
        if (json_type(name) != JSON_STRING || ids->has(ids->context, entity, name))
            continue;
        const struct text shown = utf8_cut(json_string_inside(name), 80);
        reporter_printf(reporter, name.data, true,
                        "\"%s\" names the missing entity \"%.*s\"; add it, or remove the relation",
                        ends[i], (int)shown.size, shown.data);
    }
}

static const struct entry_type TYPES[2];

static const struct graph GRAPH = {.nodes = &TYPES[0],
                                   .kind = "entityType",
                                   .default_kind = "thing",
                                   .edges = &TYPES[1],
                                   .from = "from",
                                   .to = "to",
                                   .label = "relationType"};

static const struct entry_type TYPES[2] = {
    {
        .directory = "entities",
        .line_type = "entity",
        .fields = {.id = "name", .title = "name"},
        .rules = ENTITY_RULES,
        .example = {.text = "{'entityType':'place','observations':['Dries out at low water']}",
                    .id = "Example Quay"},
        .facts = "observations",
        .graph = &GRAPH,
        .is_rebuilt = true,
        .turns = entity_turns,
    },
    {
        .directory = "relations",
        .line_type = "relation",
        .rules = RELATION_RULES,
        .example = {.text = "{'from':'Example Quay','relationType':'faces','to':'Example Bay'}",
                    .id = "Example Quay faces Example Bay"},
        .is_rebuilt = true,
        .graph = &GRAPH,
        .label = relation_label,
        .inspect_links = relation_inspect_links,
    },
};

static bool detect(const struct sample *sample)
{
    const struct text line = sample->value;
    const struct text type = json_get(line, "type");
    const int entity_signs = json_string_is(type, TEXT("entity")) +
                             (json_get(line, "entityType").data != NULL) +
                             (json_get(line, "observations").data != NULL);
    return entity_signs >= 2 ||
           (json_string_is(type, TEXT("relation")) && json_get(line, "relationType").data);
}

const struct format FORMAT_MCP_MEMORY = {
    .name = "mcp-memory",
    .shapes = SHAPE_LINES,
    .types = TYPES,
    .type_count = COUNT_OF(TYPES),
    .detect = detect,
    .empty_store = "",
    .line_type_key = "type",
};
