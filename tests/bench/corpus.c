#include "bench/corpus.h"

#include "base/file.h"
#include "bench/files.h"
#include "model/entry.h"

#include <fcntl.h>
#include <unistd.h>

struct corpus corpus_of_size(const struct dialect *dialect, size_t size)
{
    return (struct corpus){dialect, (size + dialect->entry_size - 1) / dialect->entry_size};
}

struct label corpus_id(size_t index)
{
    /* The factor scatters the names, so that their order is not the store's. */
    return label_of("%08x-0000-4000-8000-%012zx", (uint32_t)index * 2654435761U, index);
}

struct label corpus_path(const struct corpus *corpus, const char *root, size_t index)
{
    return label_of("%s/%s/%s.json", root, corpus->dialect->directory, corpus_id(index).string);
}

struct label corpus_title(size_t revision)
{
    return label_of("Revision %06zu", revision);
}

static void entry_make(const struct corpus *corpus, size_t index, size_t revision,
                       struct buffer *out)
{
    out->size = 0;
    corpus->dialect->add(
        out, &(struct subject){index, corpus_id(index).string, corpus_title(revision).string});
    REQUIRE(!out->failed);
}

void corpus_render(const struct corpus *corpus, size_t index, size_t revision, struct buffer *out)
{
    CLEANUP(buffer_release) struct buffer entry = {0};
    entry_make(corpus, index, revision, &entry);
    out->size = 0;
    view_render(out, buffer_text(&entry));
    REQUIRE(!out->failed);
}

void corpus_write_store(const struct corpus *corpus, const char *path)
{
    corpus_write_revision(corpus, path, 0);
}

void corpus_write_revision(const struct corpus *corpus, const char *path, size_t revision)
{
    const struct dialect *const dialect = corpus->dialect;
    CLEANUP(buffer_release) struct buffer entry = {0};
    CLEANUP(buffer_release) struct buffer block = {0};
    CLEANUP(fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    REQUIRE(fd >= 0);
    buffer_add_string(&block, dialect->before);
    for (size_t i = 0; i < corpus->count; i++) {
        const bool is_last = i + 1 == corpus->count;
        entry_make(corpus, i, revision, &entry);
        json_render(&block, buffer_text(&entry), dialect->layout, dialect->depth);
        buffer_add_string(&block, is_last ? dialect->after : dialect->between);
        if (is_last || block.size >= 1 << 20) {
            REQUIRE(!block.failed && file_write(fd, buffer_text(&block)) == 0);
            block.size = 0;
        }
    }
    REQUIRE(fsync(fd) == 0);
}

void corpus_write_files(const struct corpus *corpus, const char *root, size_t first)
{
    REQUIRE(file_make_directories(LABEL("%s/%s", root, corpus->dialect->directory), 0755) >= 0);
    for (size_t i = first; i < corpus->count; i++)
        corpus_save(corpus, root, i, 0);
    CLEANUP(fd_close) int fd = open(root, O_RDONLY | O_CLOEXEC);
    REQUIRE(fd >= 0 && syncfs(fd) == 0);
}

int64_t corpus_save(const struct corpus *corpus, const char *root, size_t index, size_t revision)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    corpus_render(corpus, index, revision, &text);
    return time_write(corpus_path(corpus, root, index).string, buffer_text(&text), text.size);
}

void corpus_require(size_t revision, size_t count)
{
    const struct label title = corpus_title(revision);
    require_count(LABEL("entries called \"%s\" in the store", title.string),
                  count_in_file("store.json", title.string), count);
}
