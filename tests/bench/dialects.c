#include "bench/dialects.h"

#include "bench/report.h"
#include "format/builtin/forge/checksum.h"

#include <inttypes.h>

#define TIME "\"2026-03-14T09:26:53.589Z\""
#define SESSION "\"5e551000-0000-4000-8000-000000000000\""

static uint64_t mix(uint64_t number)
{
    return text_hash((struct text){(const char *)&number, sizeof number});
}

void prose_add(struct buffer *out, uint64_t seed, size_t size)
{
    static const char *const plain[] = {
        "the",     "a",        "of",      "and",     "to",        "in",       "that",    "is",
        "we",      "it",       "for",     "with",    "when",      "should",   "because", "then",
        "harbour", "tide",     "table",   "request", "timeout",   "cache",    "query",   "index",
        "decided", "measured", "returns", "failed",  "migration", "question", "value,",  "again."};
    static const char *const rare[] = {
        "café", "naïve", "Größe",    "—",         "данные",     "δοκιμή",   "潮汐表", "ありがとう",
        "🙂", "don’t", "done.\\n", "so:\\n\\n", "\\\"ok\\\"", "f(x[0]);", "{a: 1}", "1024"};
    uint64_t state = mix(seed);
    for (const size_t end = out->size + size; out->size < end && !out->failed;) {
        state = state * UINT64_C(6364136223846793005) + 1;
        const size_t pick = (size_t)(state >> 40);
        buffer_add_string(out, pick % 12 == 0 ? rare[pick / 12 % COUNT_OF(rare)]
                                              : plain[pick / 12 % COUNT_OF(plain)]);
        buffer_add_byte(out, ' ');
    }
}

/* The inside of the subject's string number `part`. */
static void text_add(struct buffer *out, const struct subject *subject, size_t part, size_t size)
{
    prose_add(out, subject->index * 64 + part, size);
    if (part == 0 && subject->index % RARE_INTERVAL == 0)
        buffer_add_string(out, RARE_WORD " " RARE_FOREIGN_WORD);
}

static void choff_add(struct buffer *out, const struct subject *subject)
{
    static const char markers[] = "{state:decisive}[context:technical] ";
    CLEANUP(buffer_release) struct buffer text = {0};
    text_add(&text, subject, 0, 3450);
    buffer_printf(
        out,
        "{\"id\":\"%s\",\"timestamp\":" TIME ",\"content\":\"%s%s\",\"choffDocument\":{"
        "\"text\":\"%s%s\",\"states\":[{\"type\":\"simple\",\"value\":\"decisive\",\"position\":"
        "{\"start\":0,\"end\":16},\"raw\":\"{state:decisive}\"}],\"contexts\":[{\"value\":"
        "\"technical\",\"position\":{\"start\":16,\"end\":35},\"raw\":\"[context:technical]\"}],"
        "\"patterns\":[],\"directionals\":[],\"branches\":[],\"socialLayers\":[],\"errors\":[],"
        "\"parseTime\":0.3767712000000017,\"statistics\":{\"totalMarkers\":2,\"markerDensity\":"
        "0.05699115044247788,\"dominantStateType\":\"simple\",\"branchComplexity\":0}},"
        "\"summary\":\"%s\",\"tags\":[\"context:technical\",\"anchor:decision\"],\"metadata\":{"
        "\"tokensProcessed\":600,\"anchorsExtracted\":3,\"anchors\":[",
        subject->id, markers, buffer_string(&text), markers, buffer_string(&text), subject->title);
    for (size_t i = 1; i <= 3; i++) {
        buffer_printf(out, "%s{\"id\":\"anchor_%zu_%zu\",\"type\":\"decision\",\"text\":\"",
                      i > 1 ? "," : "", subject->index, i);
        text_add(out, subject, i, 110);
        buffer_printf(out,
                      "\",\"confidence\":0.95,\"position\":{\"start\":%zu,\"end\":%zu},"
                      "\"choffContext\":\"decisive\",\"extractedAt\":" TIME
                      ",\"extractionMethod\":\"choff\",\"relatedTo\":[]}",
                      i * 700, i * 700 + 110);
    }
    buffer_add_string(out, "]}}");
    out->failed |= text.failed;
}

static void native_add(struct buffer *out, const struct subject *subject)
{
    buffer_printf(out,
                  "{\"id\":\"%s\",\"timestamp\":" TIME
                  ",\"title\":\"%s\",\"tags\":[\"work\",\"harbour\"],\"messages\":[",
                  subject->id, subject->title);
    for (size_t i = 0; i < 12; i++) {
        buffer_printf(out, "%s{\"role\":\"%s\",\"content\":\"", i > 0 ? "," : "",
                      i % 2 ? "assistant" : "user");
        text_add(out, subject, i, i % 2 ? 1280 : 200);
        buffer_add_string(out, "\"}");
    }
    buffer_add_string(out, "]}");
}

static void chatgpt_add(struct buffer *out, const struct subject *subject)
{
    buffer_printf(out,
                  "{\"title\":\"%s\",\"create_time\":1773480413.589,\"update_time\":1773480999.25,"
                  "\"mapping\":{",
                  subject->title);
    for (size_t i = 0; i < 8; i++) {
        buffer_printf(out,
                      "%s\"%.35s%zu\":{\"id\":\"%.35s%zu\",\"message\":{\"author\":{\"role\":"
                      "\"%s\",\"name\":null,\"metadata\":{}},\"create_time\":1773480413.589,"
                      "\"content\":{\"content_type\":\"text\",\"parts\":[\"",
                      i > 0 ? "," : "", subject->id, i + 1, subject->id, i + 1,
                      i % 2 ? "assistant" : "user");
        text_add(out, subject, i, i % 2 ? 1180 : 200);
        buffer_printf(out,
                      "\"]},\"status\":\"finished_successfully\",\"end_turn\":true,\"weight\":1.0,"
                      "\"metadata\":{},\"recipient\":\"all\"},\"parent\":%s,\"children\":[%s]}",
                      i > 0 ? LABEL("\"%.35s%zu\"", subject->id, i) : "null",
                      i < 7 ? LABEL("\"%.35s%zu\"", subject->id, i + 2) : "");
    }
    buffer_printf(out, "},\"current_node\":\"%.35s8\",\"conversation_id\":\"%s\",\"id\":\"%s\"}",
                  subject->id, subject->id, subject->id);
}

static void forge_add(struct buffer *out, const struct subject *subject)
{
    CLEANUP(buffer_release) struct buffer entry = {0};
    buffer_printf(&entry,
                  "{\"id\":\"%s\",\"timestamp\":" TIME
                  ",\"sequence_number\":%zu,\"message\":\"%s\","
                  "\"tags\":[\"auto\"],\"state\":{\"session_id\":" SESSION ",\"started_at\":" TIME
                  ",\"checkpoint_timestamp\":" TIME ",\"working_dir\":\"/srv\",\"env_vars\":{",
                  subject->id, subject->index, subject->title);
    for (size_t i = 0; i < 60; i++) {
        buffer_printf(&entry, "%s\"SETTING_%08" PRIX32 "\":\"", i > 0 ? "," : "", (uint32_t)mix(i));
        text_add(&entry, subject, i, 115);
        buffer_add_byte(&entry, '"');
    }
    buffer_add_string(&entry, "},\"metrics\":{\"checkpoints_created\":3,\"hypotheses_tested\":1,"
                              "\"verifications_run\":0,\"gaps_filled\":0},\"hypothesis_state\":"
                              "null},\"trigger\":\"Manual\",\"session_id\":" SESSION "}");
    out->failed |= entry.failed;
    buffer_add(out, (struct text){entry.data, entry.failed ? 0 : entry.size - 1});
    buffer_add_string(out, ",\"checksum\":");
    forge_checksum_add(out, buffer_text(&entry));
    buffer_add_byte(out, '}');
}

static void note_add(struct buffer *out, const struct subject *subject)
{
    buffer_printf(out, "{\"id\":\"%s\",\"title\":\"%s\",\"body\":\"", subject->id, subject->title);
    text_add(out, subject, 0, 50);
    buffer_add_string(out, "\",\"tags\":[],\"createdAt\":" TIME "}");
}

static void checkpoint_add(struct buffer *out, const struct subject *subject)
{
    buffer_printf(out,
                  "{\"id\":\"%s\",\"timestamp\":" TIME ",\"session_id\":\"long\","
                  "\"sequence_number\":%zu,\"message\":\"%s\",\"trigger\":\"",
                  subject->id, subject->index, subject->title);
    text_add(out, subject, 0, 50);
    buffer_add_string(out, "\"}");
}

#define INDENTED .layout = &JSON_LAYOUT_INDENTED, .depth = 2, .between = ",\n    "
#define NATIVE_HEAD "{\n  \"format\": \"entryfs\",\n  \"version\": 1,\n"

const struct dialect DIALECT_CHOFF = {
    .name = "choff",
    .directory = "conversations",
    .entry_size = 10000,
    INDENTED,
    .before = "{\n  \"version\": \"1.0.0\",\n  \"created\": " TIME ",\n  \"lastModified\": " TIME
              ",\n  \"entries\": [\n    ",
    .after = "\n  ],\n  \"deletedEntries\": [],\n  \"metadata\": {\n    \"totalWrites\": 0\n  }\n}",
    .add = choff_add,
};

const struct dialect DIALECT_NATIVE = {
    .name = "entryfs",
    .directory = "conversations",
    .entry_size = 10000,
    INDENTED,
    .before = NATIVE_HEAD "  \"conversations\": [\n    ",
    .after = "\n  ],\n  \"checkpoints\": [],\n  \"notes\": []\n}\n",
    .add = native_add,
};

const struct dialect DIALECT_CHATGPT = {
    .name = "chatgpt",
    .directory = "conversations",
    .entry_size = 10000,
    .layout = &(const struct json_layout){"", "", "", ", ", ": ", JSON_SPELLING_ASCII},
    .before = "[",
    .between = ", ",
    .after = "]",
    .add = chatgpt_add,
};

const struct dialect DIALECT_FORGE = {
    .name = "forge",
    .directory = "checkpoints",
    .entry_size = 10000,
    INDENTED,
    .before = "{\n  \"version\": \"1.0\",\n  \"session_id\": " SESSION ",\n  \"exported_at\": " TIME
              ",\n  \"checkpoints\": [\n    ",
    .after = "\n  ]\n}",
    .add = forge_add,
};

const struct dialect DIALECT_NOTES = {
    .name = "entryfs",
    .directory = "notes",
    .entry_size = 250,
    INDENTED,
    .before = NATIVE_HEAD "  \"conversations\": [],\n  \"checkpoints\": [],\n  \"notes\": [\n    ",
    .after = "\n  ]\n}\n",
    .add = note_add,
};

const struct dialect DIALECT_CHECKPOINTS = {
    .name = "entryfs",
    .directory = "checkpoints",
    .entry_size = 300,
    INDENTED,
    .before = NATIVE_HEAD "  \"conversations\": [\n    {\"id\": \"" BYSTANDER_ID "\", "
                          "\"timestamp\": " TIME ", \"messages\": []}\n  ],\n"
                          "  \"checkpoints\": [\n    ",
    .after = "\n  ],\n  \"notes\": [\n    {\"id\": \"" BYSTANDER_ID "\", \"title\": \"\", "
             "\"body\": \"\"}\n  ]\n}\n",
    .add = checkpoint_add,
};
