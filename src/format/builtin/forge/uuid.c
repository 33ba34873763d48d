#include "format/builtin/forge/uuid.h"

#include "format/builtin/forge/forms.h"
#include "json/string.h"

#include <limits.h>
#include <stdio.h>
#include <uuid.h>

/*
 * A derived UUID is of version 5, in the namespace for URLs, with this prefix before the text.
 * That can never change: import recognises the checkpoints of earlier exports by it.
 */
#define URL_PREFIX "entryfs:"

static struct exported_id quote(const uuid_t uuid)
{
    struct exported_id id = {"\""};
    uuid_unparse_lower(uuid, id.string + 1);
    id.string[UUID_STR_LEN] = '"';
    return id;
}

static struct exported_id derive(struct text url)
{
    uuid_t uuid;
    uuid_generate_sha1(uuid, *uuid_get_template("url"), url.data, url.size);
    return quote(uuid);
}

void forge_uuid_add_random(struct buffer *out)
{
    uuid_t uuid;
    uuid_generate_random(uuid);
    buffer_add_string(out, quote(uuid).string);
}

void forge_uuid_add(struct buffer *out, struct text id)
{
    CLEANUP(buffer_release) struct buffer url = {0};
    buffer_add(&url, TEXT(URL_PREFIX));
    json_decode(&url, id);
    buffer_add(out, FORGE_UUID.accepts(id) ? id : text_of(derive(buffer_text(&url)).string));
    out->failed |= url.failed;
}

struct exported_id forge_uuid_of_name(const char *name)
{
    char url[sizeof URL_PREFIX + NAME_MAX];
    (void)snprintf(url, sizeof url, URL_PREFIX "%s", name);
    return derive(text_of(url));
}
