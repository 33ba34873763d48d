#include "ops/transfer/attachments.h"

#include "base/file.h"

#include <stdlib.h>
#include <unistd.h>

/* An export's web page, which repeats its conversations. */
#define VIEWER_NAME "chat.html"

static bool is_attachment(const struct bundle *bundle, const struct member *member,
                          bool has_entries)
{
    if (member->is_taken || member->type == MEMBER_DIRECTORY)
        return false;
    const struct text id = attachment_id(text_of(member->path));
    /* A UUID alone may as well name one of the export's own files, or a photo in a stray zip. */
    if (member->type != MEMBER_OTHER || !has_entries)
        return text_starts_with(id, TEXT("file"));
    return id.data ||
           (bundle->is_zip && has_entries && strcmp(path_name(member->path), VIEWER_NAME) != 0);
}

static bool is_at_hand(const struct import_sources *sources, const char *name)
{
    CLEANUP(pointer_free) char *path = attachment_path(sources->state_path, name);
    return map_get(&sources->new_attachments, text_of(name)) || (path && access(path, F_OK) == 0);
}

/* Sets `*why` if the file is not taken. Fails only with -ENOMEM. */
static int attachment_take(const struct bundle *bundle, const struct member *member,
                           const char **why)
{
    struct import_sources *const sources = bundle->sources;
    if (member->size > ATTACHMENT_SIZE_MAX)
        *why = "it is past the limit of 256 MiB for an attachment";
    else if (member->size > ATTACHMENTS_READ_MAX - sources->attachment_bytes)
        *why = "the attachments are past the limit of 32 GiB for one import";
    if (*why)
        return 0;
    sources->attachment_bytes += member->size;
    CLEANUP(buffer_release) struct buffer bytes = {0};
    const int result = bundle->read_bytes(bundle, member, &bytes);
    if (result == -ENOMEM || bytes.failed)
        return -ENOMEM;
    if (result < 0) {
        *why = "it is damaged, or cannot be read";
        return 0;
    }
    struct attachment attachment = {.name = attachment_name(buffer_text(&bytes), member->path),
                                    .key = attachment_key(attachment_label(text_of(member->path)))};
    attachment.is_new = !is_at_hand(sources, attachment.name.string);
    if (attachment.is_new && bytes.size > ATTACHMENTS_NEW_MAX - sources->new_attachment_bytes) {
        *why = "one import takes 1 GiB of new attachments; import again for the rest";
        return 0;
    }
    if (attachment.is_new) {
        attachment.bytes = bytes;
        bytes = (struct buffer){0};
    }
    return import_sources_attach(sources, attachment) ? 0 : -ENOMEM;
}

int attachments_take(struct bundle *bundle, bool has_entries, struct error *error)
{
    struct passed_over *const passed = &bundle->sources->passed_attachments;
    for (size_t i = 0; bundle->sources->state_path && i < bundle->count; i++) {
        struct member *const member = &bundle->members[i];
        const char *why = NULL;
        if (!is_attachment(bundle, member, has_entries))
            continue;
        if (attachment_take(bundle, member, &why) < 0)
            return error_no_memory(error);
        member->is_taken = true;
        if (!why || passed->count++ >= PASSED_OVER_NAMES)
            continue;
        CLEANUP(pointer_free) char *name = member_name(bundle, member);
        passed->names[passed->count - 1] = name ? path_printf("%s: %s", name, why) : NULL;
        if (!passed->names[passed->count - 1])
            return error_no_memory(error);
    }
    return 0;
}
