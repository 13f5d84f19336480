#include "sandbox/vm/bzimage.h"

enum {
    SECTOR_BYTES = 512,
    SETUP_SECTORS_AT = 0x1f1,
    MAGIC_AT = 0x202,
    RELEASE_POINTER_AT = 0x20e,
    PAYLOAD_OFFSET_AT = 0x248,
    PAYLOAD_LENGTH_AT = 0x24c,
    HEADER_END = 0x250,
};

/* The kernel's build appends the unpacked size, unless the format ends with that anyway. */
static const struct {
    const char *magic, *program;
    size_t appended;
} compressions[] = { { "\3757zXZ", "xz", 4 }, { "\x28\xb5\x2f\xfd", "zstd", 4 }, { "\x1f\x8b", "gzip", 0 } };

static bool has_header(struct slice image)
{
    return image.len >= HEADER_END && memcmp(image.ptr + MAGIC_AT, "HdrS", 4) == 0;
}

static size_t field(struct slice image, size_t at, size_t width)
{
    size_t value = 0;

    while (width-- > 0)
        value = value << 8 | image.ptr[at + width];
    return value;
}

bool bzimage_release(struct slice image, struct slice *ret)
{
    struct slice before;

    return has_header(image) &&
           slice_take(&image, SECTOR_BYTES + field(image, RELEASE_POINTER_AT, 2), &before) &&
           slice_cut(&image, ' ', ret) && ret->len > 0 && !slice_has(*ret, '/') && !slice_has(*ret, '\0');
}

bool bzimage_payload(struct slice image, struct slice *ret, const char **ret_program)
{
    struct slice rest = image, before, payload;

    if (!has_header(image) ||
        !slice_take(&rest, (field(image, SETUP_SECTORS_AT, 1) + 1) * SECTOR_BYTES, &before) ||
        !slice_take(&rest, field(image, PAYLOAD_OFFSET_AT, 4), &before) ||
        !slice_take(&rest, field(image, PAYLOAD_LENGTH_AT, 4), &payload))
        return false;
    for (size_t i = 0; i < COUNT(compressions); i++) {
        rest = payload;
        if (slice_skip(&rest, compressions[i].magic) && rest.len >= compressions[i].appended) {
            *ret = slice_from(payload.ptr, payload.len - compressions[i].appended);
            *ret_program = compressions[i].program;
            return true;
        }
    }
    return false;
}

bool bzimage_starts_unpacked(struct slice unpacked)
{
    static const struct slice entry_note = SLICE_INIT("\x12\0\0\0Xen\0"); /* its type and its owner */

    return slice_skip(&unpacked, "\177ELF") && slice_contains(unpacked, entry_note);
}
