/* The shapes of secrets. Every token is put together at run time, so that none is in this file. */
#include "ops/scan/detector.h"
#include "support/test.h"
#include "json/secret.h"
#include "json/string.h"

/* In a recipe, ~ and a letter stand for characters: see `recipe_add`. A | stands for nothing. */
static const char *const RECIPES[][2] = {
    {"private-key",
     "-----BEGIN RSA PRI|VATE KEY-----\n~z~z\n~z+/~z\n~x==\n-----END RSA PRI|VATE KEY-----"},
    {"private-key", "-----BEGIN PRI|VATE KEY-----\r\n~z~z\r\n~z~z"},
    {"private-key", "-----BEGIN PGP PRI|VATE KEY BLOCK-----\n 2\t\n 3\t~z~z\n 4\t-----END PGP "
                    "PRI|VATE KEY BLOCK-----"},
    {"age-key", "AGE-SEC|RET-KEY-1~U~U~U0123456789"},
    {"anthropic-key", "sk-|ant-api03-~z_~z"},
    {"openrouter-key", "sk-|or-v1-~z~z"},
    {"openai-key", "sk-|proj-~z-~z"},
    {"api-key", "sk-|~z~x"},
    {"github-token", "gh|p_~z0123"},
    {"github-token", "github|_pat_~z_~z"},
    {"gitlab-token", "gl|pat-~z"},
    {"aws-access-key", "AK|IA~U"},
    {"google-key", "AI|za~z-_0"},
    {"google-client-secret", "GOC|SPX-~z"},
    {"slack-token", "xo|xb-123-~z"},
    {"stripe-key", "sk_|live_~z"},
    {"npm-token", "np|m_~z0123"},
    {"pypi-token", "py|pi-AgE~z~z"},
    {"huggingface-token", "h|f_~z01"},
    {"groq-key", "gs|k_~z~z"},
    {"xai-key", "xa|i-~z~z"},
    {"sendgrid-key", "S|G.~x012345.~z01234567890"},
    {"digitalocean-token", "do|p_v1_~x~x~x~x"},
    {"jwt", "ey|J~x.ey|J~z.~z"},
};

static void recipe_add(struct buffer *out, const char *recipe)
{
    for (const char *at = recipe; *at; at++) {
        if (*at == '~')
            buffer_add_string(out, *++at == 'x' ? "0123456789abcdef"
                                   : *at == 'U' ? "ABCDEFGHIJKLMNOP"
                                                : "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF");
        else if (*at != '|')
            buffer_add_byte(out, *at);
    }
}

static void match_note(void *context, const struct secret_shape *shape, struct text secret)
{
    buffer_printf(context, "%s=%.*s;", shape->kind, (int)secret.size, secret.data);
}

static void expect_found(struct detector *detector, struct text text, const char *wanted)
{
    CLEANUP(buffer_release) struct buffer found = {0};
    assert_int_equal(detector_run(detector, text, match_note, &found), 0);
    assert_string_equal(buffer_string(&found), wanted);
}

static void each_shape_is_found_whole_and_can_be_purged_however_it_is_quoted(void **state)
{
    (void)state;
    CLEANUP(detector_free) struct detector *detector = detector_new();
    assert_non_null(detector);
    for (size_t i = 0; i < COUNT_OF(RECIPES); i++) {
        CLEANUP(buffer_release)
        struct buffer plain = {0}, wanted = {0}, text = buffer_of(TEXT("\"key:\\n"));
        recipe_add(&plain, RECIPES[i][1]);
        buffer_printf(&wanted, "%s=%s;", RECIPES[i][0], buffer_string(&plain));
        for (size_t k = 0; k < plain.size; k++)
            buffer_printf(&text, k % 7 == 3 || plain.data[k] < ' ' ? "\\u%04x" : "%c",
                          plain.data[k]);
        buffer_add_string(&text, ", it says\"");
        for (int depth = 0; depth < 2; depth++) {
            expect_found(detector, buffer_text(&text), buffer_string(&wanted));
            struct secret secret = {0};
            assert_int_equal(secret_init(&secret, buffer_text(&plain), &(struct error){0}), 0);
            CLEANUP(buffer_release) struct buffer purged = {0}, inner = text;
            secret_redact_json(&secret, buffer_text(&inner), &purged);
            expect_found(detector, buffer_text(&purged), "");
            text = (struct buffer){0};
            json_quote(&text, buffer_text(&inner));
        }
    }
}

static void context_decides_for_passwords_and_lookalikes(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"postgres:|//app:Tide4Table$@db/x", "url-password=Tide4Table$;"},
        {"redis:\\/\\/:p@ss@Word12@cache", "url-password=p@ss@Word12;"},
        {"postgres:|//postgres:postgres@db", "url-password=//postgres:postgres;"},
        {"aws_secret_|access_key = ~z01234/67", "aws-secret-key=~z01234/67;"},
        {"hooks.slack|.com/services/T0123456/B0123456/~z", "slack-webhook=T0123456/B0123456/~z;"},
        {"\\u001b[0mAK|IA~U", "aws-access-key=AK|IA~U;"},
        {"https://u:${PASS}@h https://u:$PASS@h https://u:<pw>@h https://u:password@h", ""},
        {"https://u:[REDACTED]@h http://h:8080/a@b ssh://git@h:22 http://h:80?to=a@b", ""},
        {"task-~z sk-learn ~zAK|IA~U -----BEGIN PRI|VATE KEY----- opens one \\u12 \\", ""},
    };
    CLEANUP(detector_free) struct detector *detector = detector_new();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(buffer_release) struct buffer text = {0}, wanted = {0};
        recipe_add(&text, cases[i][0]);
        recipe_add(&wanted, cases[i][1]);
        expect_found(detector, buffer_text(&text), buffer_string(&wanted));
    }
}

static void a_long_key_is_found_among_many_beginnings(void **state)
{
    (void)state;
    CLEANUP(detector_free) struct detector *detector = detector_new();
    CLEANUP(buffer_release) struct buffer text = {0}, key = {0}, wanted = {0};
    for (int i = 0; i < 5000; i++)
        recipe_add(&text, "-----BEGIN PRI|VATE KEY----- a://b:c ey|J \"");
    recipe_add(&key, "-----BEGIN PRI|VATE KEY-----");
    for (int i = 0; i < 400; i++)
        recipe_add(&key, "\n~z~z");
    buffer_add(&text, buffer_text(&key));
    buffer_printf(&wanted, "private-key=%s;", buffer_string(&key));
    expect_found(detector, buffer_text(&text), buffer_string(&wanted));
}

static void nothing_is_found_inside_base64(void **state)
{
    (void)state;
    CLEANUP(detector_free) struct detector *detector = detector_new();
    CLEANUP(buffer_release) struct buffer text = {0};
    recipe_add(&text, "0gh|s_~z~z-h|f_~z~z_sk-|~z~z-np|m_~z0123-gs|k_~z~z_xa|i-~z~z_AI|za~z012");
    expect_found(detector, buffer_text(&text), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_shape_is_found_whole_and_can_be_purged_however_it_is_quoted),
        cmocka_unit_test(context_decides_for_passwords_and_lookalikes),
        cmocka_unit_test(nothing_is_found_inside_base64),
        cmocka_unit_test(a_long_key_is_found_among_many_beginnings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
