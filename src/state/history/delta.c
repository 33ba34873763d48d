#include "state/history/delta.h"

#include <zstd.h>

enum {
    LEVEL = 1,
    WINDOW_LOG_MIN = 10,
};

/* The window must reach from the end of the text back to the start of the base. */
static bool base_set(ZSTD_CCtx *context, struct text base, size_t text_size)
{
    int window_log = WINDOW_LOG_MIN;
    while (((size_t)1 << window_log) < base.size + text_size)
        window_log++;
    return !ZSTD_isError(ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, window_log)) &&
           !ZSTD_isError(ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, 1)) &&
           !ZSTD_isError(ZSTD_CCtx_refPrefix(context, base.data, base.size));
}

void delta_encode(struct text base, struct text text, struct buffer *out)
{
    const size_t bound = ZSTD_compressBound(text.size);
    out->size = 0;
    if (!buffer_reserve(out, bound))
        return;
    ZSTD_CCtx *const context = ZSTD_createCCtx();
    const bool is_ready =
        context && !ZSTD_isError(ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL)) &&
        (base.size == 0 || base_set(context, base, text.size));
    const size_t size =
        is_ready ? ZSTD_compress2(context, out->data, bound, text.data, text.size) : 0;
    ZSTD_freeCCtx(context);
    out->failed = !is_ready || ZSTD_isError(size);
    out->size = out->failed ? 0 : size;
}

bool delta_decode(struct text base, struct text delta, size_t size, uint64_t hash,
                  struct buffer *out)
{
    out->size = 0;
    if (ZSTD_getFrameContentSize(delta.data, delta.size) != size || !buffer_reserve(out, size))
        return false;
    ZSTD_DCtx *const context = ZSTD_createDCtx();
    out->failed = !context || ZSTD_isError(ZSTD_DCtx_refPrefix(context, base.data, base.size));
    const bool is_whole =
        !out->failed &&
        ZSTD_decompressDCtx(context, out->data, size, delta.data, delta.size) == size &&
        text_hash((struct text){out->data, size}) == hash;
    ZSTD_freeDCtx(context);
    out->size = is_whole ? size : 0;
    return is_whole;
}
