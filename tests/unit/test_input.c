/* The memory of a mapped input is given back as it is read, in whatever order. */
#include "base/file.h"
#include "input/input.h"
#include "support/script.h"

#include <stdio.h>
#include <unistd.h>

enum { PIECE = 1 << 16, PIECES = 1024, MIB = 1 << 20 };

/* The bytes of files that this process has in memory. */
static long resident_bytes(void)
{
    char line[256];
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file)
        skip();
    char *at = fgets(line, sizeof line, file);
    fclose(file);
    assert_non_null(at);
    long pages = 0;
    for (int column = 0; column < 3; column++)
        pages = strtol(at, &at, 10);
    return pages * sysconf(_SC_PAGESIZE);
}

static void test_memory_does_not_follow_the_file(void **state)
{
    (void)state;
    static uint8_t piece[PIECE] = {7};
    struct ww_input input;
    int fd;
    assert_null(ww_scratch_open(&fd));
    for (size_t i = 0; i < PIECES; i++)
        assert_null(ww_scratch_write(fd, piece, PIECE));
    assert_null(ww_input_map(&input, fd));
    ww_scratch_close(fd);
    long before = resident_bytes();
    for (size_t buffers = 1; buffers <= 2; buffers++) {
        for (size_t i = 0; i < PIECES; i++) {
            const uint8_t *at = input.data + (i % buffers * PIECES + i) / buffers * PIECE;
            assert_memory_equal(at, piece, PIECE);
            ww_input_mark_read(&input, at, PIECE);
            assert_true(resident_bytes() - before < 16L * MIB);
        }
    }
    assert_false(ww_input_mark_read(&input, piece, 8L * MIB));
    ww_input_close(&input);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_memory_does_not_follow_the_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
