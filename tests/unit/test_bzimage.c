#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "sandbox/vm/bzimage.h"

enum { RELEASE_AT = 0x300, PAYLOAD_AT = 0x410 };

static const struct row {
    struct slice payload;
    const char *program;
    size_t len;
} rows[] = {
    { SLICE_INIT("\3757zXZ\0..SIZE"), "xz", 8 },
    { SLICE_INIT("\x28\xb5\x2f\xfd..SIZE"), "zstd", 6 },
    { SLICE_INIT("\x1f\x8b..SIZE"), "gzip", 8 },
    { SLICE_INIT("\3757zXZ") },
    { SLICE_INIT("BZh...SIZE") },
};

static struct slice make_image(const char *version, struct slice payload)
{
    static uint8_t image[2048];

    memset(image, 0, sizeof image);
    image[0x1f1] = 1;
    memcpy(image + 0x202, "HdrS", sizeof "HdrS");
    image[0x20f] = (RELEASE_AT - 0x200) >> 8;
    image[0x248] = PAYLOAD_AT - 0x400;
    image[0x24c] = (uint8_t)payload.len;
    memcpy(image + RELEASE_AT, version, strlen(version) + 1);
    memcpy(image + PAYLOAD_AT, payload.ptr, payload.len);
    return slice_from(image, PAYLOAD_AT + payload.len);
}

static void the_payload_is_found_only_in_a_whole_image(void **state)
{
    (void)state;
    for (const struct row *r = rows; r < rows + COUNT(rows); r++) {
        struct slice image = make_image("", r->payload), found = { 0 };
        const char *program = "";

        for (size_t len = 0; len < image.len; len++)
            assert_false(bzimage_payload(slice_from(image.ptr, len), &found, &program));
        assert_int_equal(bzimage_payload(image, &found, &program), r->program != NULL);
        assert_string_equal(program, r->program ? r->program : "");
        assert_int_equal(found.len, r->len);
        assert_ptr_equal(found.ptr, r->program ? image.ptr + PAYLOAD_AT : NULL);
    }
}

static void the_release_can_name_a_directory(void **state)
{
    struct slice image = make_image("6.1.0-9 (builder) #1", rows[0].payload), release;

    (void)state;
    for (size_t len = 0; len <= image.len; len++)
        assert_int_equal(bzimage_release(slice_from(image.ptr, len), &release), len > RELEASE_AT + 7);
    assert_true(slice_is(release, "6.1.0-9"));
    assert_false(bzimage_release(make_image("../6.1 (builder)", rows[0].payload), &release));
    assert_false(bzimage_release(make_image(" (builder)", rows[0].payload), &release));
}

static void only_a_kernel_with_the_entry_point_starts_unpacked(void **state)
{
    (void)state;
    assert_true(bzimage_starts_unpacked((struct slice)SLICE_INIT("\177ELF..\x12\0\0\0Xen\0..")));
    assert_false(bzimage_starts_unpacked((struct slice)SLICE_INIT("\177ELF..\x01\0\0\0Xen\0..")));
    assert_false(bzimage_starts_unpacked((struct slice)SLICE_INIT("....\x12\0\0\0Xen\0..")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_payload_is_found_only_in_a_whole_image),
        cmocka_unit_test(the_release_can_name_a_directory),
        cmocka_unit_test(only_a_kernel_with_the_entry_point_starts_unpacked),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
