#include "ops/scan/detector.h"

#include "base/utf8.h"
#include "json/string.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    QUOTING_DEPTH_MAX = 4,
    DISTINCTIVE_SIZE = 10,
};

/*
 * A short prefix must begin a word, or follow a terminal's colour code or a percent escape. Else it
 * would turn up by chance in base64, such as a model's signed reasoning, which a purge would ruin.
 * Repetitions have bounds, or stop at the next match, so that the time is linear.
 */
#define START "(?:(?<![A-Za-z0-9_-])|(?<=\\[0m|\\[\\d\\dm|%[0-9A-F][0-9A-F]))"
#define END "(?![A-Za-z0-9])"
#define ALNUM "[A-Za-z0-9]"
#define BASE64 "[A-Za-z0-9+/=]"
#define BASE64_URL "[A-Za-z0-9_-]"
#define KEY_LABEL "(?:[A-Z0-9]{1,12} ){0,3}PRIVATE KEY(?: BLOCK)?-----"
/* What may be a password in a URL. Brackets and the like are those of a placeholder. */
#define USERINFO "[^\\x00-\\x20\\x7f-\\xff/\"'`\\\\<>{}\\[\\]"

/* Where two match the same text, the first names it. */
static const struct secret_shape SHAPES[] = {
    /* To its last line, or if that was cut off, as far as its base64 goes. */
    {"private-key", MASK_ALL,
     "-----BEGIN " KEY_LABEL "(?=[^\"]{0,300}?" BASE64
     "{40})(?:(?:[^\"-]++|-(?!----(?:BEGIN|END) ))*+-----END " KEY_LABEL "|[^\"]{0,300}?" BASE64
     "{40,8000}+(?:\\s{1,40}+" BASE64 "{16,80}+)*+)"},
    {"age-key", MASK_ALL, "AGE-SECRET-KEY-1[A-Z0-9]{58}"},
    {"anthropic-key", MASK_ENDS, "sk-ant-" BASE64_URL "{20,400}+"},
    {"openrouter-key", MASK_ENDS, "sk-or-v1-" ALNUM "{32,400}+"},
    {"openai-key", MASK_ENDS, START "sk-(?:proj|svcacct|admin|None)-" BASE64_URL "{20,400}+"},
    {"api-key", MASK_ENDS, START "sk-" ALNUM "{32,400}+"},
    {"github-token", MASK_ENDS, START "gh[pousr]_" ALNUM "{36,400}+"},
    {"github-token", MASK_ENDS, "github_pat_\\w{40,400}+"},
    {"gitlab-token", MASK_ENDS, "glpat-" BASE64_URL "{20,400}+(?:\\.[0-9a-z]{2}\\.[0-9a-z]{9})?"},
    {"aws-access-key", MASK_ENDS, START "A[KS]IA[A-Z0-9]{16}" END},
    {"aws-secret-key", MASK_ENDS,
     "(?i:secret_?access_?key)[\"']?\\s{0,8}[=:]\\s{0,8}[\"']?\\K[A-Za-z0-9+/]{40}" END},
    {"google-key", MASK_ENDS, START "AIza" BASE64_URL "{35}(?!" BASE64_URL ")"},
    {"google-client-secret", MASK_ENDS, "GOCSPX-" BASE64_URL "{28,400}+"},
    {"slack-token", MASK_ENDS, START "x(?:ox[abeprs]|app)-\\d[A-Za-z0-9-]{18,400}+"},
    {"slack-webhook", MASK_ENDS,
     "hooks\\.slack\\.com/services/\\KT\\w{6,20}/B\\w{6,20}/" ALNUM "{20,64}+"},
    {"stripe-key", MASK_ENDS, "[sr]k_(?:live|test)_" ALNUM "{20,400}+"},
    {"npm-token", MASK_ENDS, START "npm_" ALNUM "{36}" END},
    {"pypi-token", MASK_ENDS, "pypi-AgE" BASE64_URL "{50,2000}+"},
    {"huggingface-token", MASK_ENDS, START "hf_" ALNUM "{34,400}+"},
    {"groq-key", MASK_ENDS, START "gsk_" ALNUM "{48,400}+"},
    {"xai-key", MASK_ENDS, START "xai-" ALNUM "{64,400}+"},
    {"sendgrid-key", MASK_ENDS, "SG\\." BASE64_URL "{22}\\." BASE64_URL "{43}"},
    {"digitalocean-token", MASK_ENDS, "do[opr]_v1_[0-9a-f]{64}"},
    {"jwt", MASK_ENDS,
     START "eyJ" BASE64_URL "{10,2000}+\\.eyJ" BASE64_URL "{10,16000}+\\." BASE64_URL "{20,2000}+"},
    /* The group is the password. */
    {"url-password", MASK_ALL,
     "(?<=[a-z0-9]:)//" USERINFO
     ":?#]{0,128}+:(?![$*]|%[s(]|(?i:pass(?:wd|word)?|x{3,64}|\\.{3})@|\\d{1,5}[?#])(" USERINFO
     "]{1,256})(?=@[A-Za-z0-9\\[])"},
};

struct detector {
    pcre2_code *codes[COUNT_OF(SHAPES)];
    pcre2_match_data *match;
    struct buffer decoded[2];
};

struct detector *detector_new(void)
{
    CLEANUP(detector_free) struct detector *detector = calloc(1, sizeof *detector);
    if (!detector || !(detector->match = pcre2_match_data_create(2, NULL)))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        detector->codes[i] = pcre2_compile((PCRE2_SPTR)SHAPES[i].pattern, PCRE2_ZERO_TERMINATED, 0,
                                           &(int){0}, &(PCRE2_SIZE){0}, NULL);
        if (!detector->codes[i])
            return NULL;
        /* Where this fails, pcre2_match interprets the pattern. */
        (void)pcre2_jit_compile(detector->codes[i], PCRE2_JIT_COMPLETE);
    }
    return TAKE(detector);
}

void detector_free(struct detector **detector)
{
    struct detector *const freed = TAKE(*detector);
    if (!freed)
        return;
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++)
        pcre2_code_free(freed->codes[i]);
    pcre2_match_data_free(freed->match);
    buffer_release(&freed->decoded[0]);
    buffer_release(&freed->decoded[1]);
    free(freed);
}

/* `text` begins with a backslash. */
static bool starts_with_escape(struct text text)
{
    if (text.size < 2 || text.data[1] != 'u')
        return text.size >= 2 && text.data[1] && strchr("\"\\/bfnrt", text.data[1]);
    size_t size = 2;
    while (size < 6 && size < text.size && isxdigit((uint8_t)text.data[size]))
        size++;
    return size == 6;
}

/* Undoes one level of escapes. False, with nothing of use in `out`, if there is none. */
static bool unescape(struct text text, struct buffer *out)
{
    bool has_any = false;
    out->size = 0;
    for (const char *slash; text.size > 0 && (slash = memchr(text.data, '\\', text.size));) {
        buffer_add(out, text_between(text.data, slash));
        text = text_between(slash, text_end(text));
        const bool is_escape = starts_with_escape(text);
        has_any |= is_escape;
        utf8_add(out, is_escape ? json_string_next(&text) : utf8_next(&text));
    }
    if (has_any)
        buffer_add(out, text);
    return has_any;
}

/* Whether a password is unlikely to be an ordinary word or number elsewhere in the store. */
static bool is_distinctive(struct text password)
{
    size_t lower = 0, digits = 0;
    for (size_t i = 0; i < password.size; i++) {
        lower += islower((uint8_t)password.data[i]) || password.data[i] == '_' ||
                 password.data[i] == '-';
        digits += isdigit((uint8_t)password.data[i]) != 0;
    }
    return password.size >= DISTINCTIVE_SIZE && lower < password.size && digits < password.size;
}

int detector_run(struct detector *detector, struct text text, secret_visitor *visit, void *context)
{
    for (size_t i = 0; i < QUOTING_DEPTH_MAX && unescape(text, &detector->decoded[i % 2]); i++) {
        if (detector->decoded[i % 2].failed)
            return -ENOMEM;
        text = buffer_text(&detector->decoded[i % 2]);
    }
    const PCRE2_SIZE *const ends = pcre2_get_ovector_pointer(detector->match);
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        for (size_t from = 0; from < text.size; from = ends[1]) {
            const int count = pcre2_match(detector->codes[i], (PCRE2_SPTR)text.data, text.size,
                                          from, 0, detector->match, NULL);
            if (count == PCRE2_ERROR_NOMATCH)
                break;
            if (count < 0)
                return count == PCRE2_ERROR_NOMEMORY ? -ENOMEM : -E2BIG;
            const struct text whole = {text.data + ends[0], ends[1] - ends[0]};
            const struct text group =
                count > 1 ? (struct text){text.data + ends[2], ends[3] - ends[2]} : whole;
            /* Purging "postgres" by itself would take that word out of every entry. */
            visit(context, &SHAPES[i], is_distinctive(group) ? group : whole);
        }
    }
    return 0;
}
