/* The files of running programs: which build is named, what stays open, and what memory it takes.
 */
#include "symbol/live_process.h"

#include <dirent.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

enum { NOBODY = -1, START = 1 << 20, SECOND = 1000000000, TICK_US = 20000 };

static struct ww_names names;
static struct ww_spaces spaces;
static char path[64];
static char program[64 << 20];
static size_t program_size;
static uint64_t marker; /* where marker_of_build_1 is in the file */

__attribute__((noinline)) static int marker_of_build_1(void)
{
    return getpid() + 1;
}

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

/* Overwrites the file in place with this program, in which only the marker's name differs. */
static void write_build(char digit)
{
    static const char stem[] = "marker_of_build_";
    for (size_t i = 0; i + sizeof stem < program_size; i++)
        if (program[i] == 'm' && memcmp(program + i, stem, strlen(stem)) == 0 &&
            program[i + strlen(stem)])
            program[i + strlen(stem)] = digit;
    usleep(TICK_US); /* files' times are those of the kernel's last tick */
    int fd = open(path, O_WRONLY | O_TRUNC);
    assert_int_equal(write(fd, program, program_size), program_size);
    close(fd);
}

static void map(int32_t pid, int64_t time, uint64_t start)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    struct ww_live_mapping mapping = {start, (program_size + 4095) / 4096 * 4096,
                                      .inode = status.st_ino, .path = path};
    assert_true(ww_spaces_add_live(&spaces, pid, time, &mapping));
}

/* The digit in the marker's name, or 0 if it has no name. */
static int build_seen(int32_t pid, uint64_t start)
{
    struct ww_frame frame =
        ww_spaces_frame(&spaces, ww_spaces_view(&spaces, pid, INT64_MAX), start + marker, false);
    const char *name = ww_names_text(&names, frame.function);
    return frame.flags & WW_FRAME_UNNAMED ? 0 : name[strlen(name) - 1] - '0';
}

static bool is_open(void)
{
    bool found = false;
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char target[256] = "";
        found |= readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
                 strstr(target, path);
    }
    if (folder)
        closedir(folder);
    return found;
}

static void let_seconds_pass(void)
{
    for (int i = 0; i < 2; i++)
        ww_spaces_let_go(&spaces, spaces.let_go_at + SECOND);
}

static void a_new_build_has_its_own_names(void **state)
{
    (void)state;
    for (int build = 1; build <= 3; build++) {
        write_build((char)('0' + build));
        map(-build, now(), START);
        assert_int_equal(build_seen(-build, START), build);
    }
    assert_int_equal(build_seen(-1, START), 1);
}

static void an_old_build_never_has_the_new_names(void **state)
{
    (void)state;
    int64_t then = now();
    map(-1, then, START);
    write_build('2');
    assert_int_not_equal(build_seen(-1, START), 2);
    map(-2, now(), START);
    map(-3, then, START); /* its record comes late */
    assert_int_equal(build_seen(-2, START), 2);
    assert_int_equal(build_seen(-3, START), 0);
}

static void a_file_is_closed_and_opened_again(void **state)
{
    (void)state;
    map(NOBODY, now(), START);
    assert_true(is_open());
    let_seconds_pass();
    assert_false(is_open());
    assert_int_equal(build_seen(NOBODY, START), 1);
    let_seconds_pass();
    assert_false(is_open());
}

static void a_deleted_file_stays_open_while_it_is_mapped(void **state)
{
    (void)state;
    int fd = open(path, O_RDONLY);
    void *mapped = mmap(NULL, program_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    map(getpid(), now(), (uintptr_t)mapped);
    unlink(path);
    let_seconds_pass();
    munmap(mapped, program_size);
    assert_int_equal(build_seen(getpid(), (uintptr_t)mapped), 1);
    let_seconds_pass();
    assert_false(is_open());
}

static void a_name_takes_little_of_the_file(void **state)
{
    (void)state;
    spaces.saves_memory = true;
    map(NOBODY, now(), START);
    assert_int_equal(build_seen(NOBODY, START), 1);
    const struct ww_binary *binary = spaces.binaries.items[0];
    uint64_t dwarf = ww_elf_dwarf_size(binary->file.elf);
    assert_in_range(ww_elf_filled_bytes(&binary->file), 1, dwarf + (64 << 10));
}

static void the_symbols_of_many_programs_are_bounded(void **state)
{
    (void)state;
    size_t total = 0;
    spaces.saves_memory = true;
    struct stat status;
    stat(path, &status);
    for (uint32_t copy = 1; total < 64 << 20; copy++) {
        struct ww_live_mapping mapping = {START, program_size, .minor = copy,
                                          .inode = status.st_ino, .path = path};
        assert_true(ww_spaces_add_live(&spaces, -(int32_t)copy, now(), &mapping));
        assert_int_equal(build_seen(-(int32_t)copy, START), 1);
        size_t bytes = 0;
        for (size_t i = 0; i < spaces.binaries.count; i++)
            bytes += ww_binary_loaded_bytes(spaces.binaries.items[i]);
        size_t newest = ww_binary_loaded_bytes(spaces.binaries.items[copy - 1]);
        assert_in_range(newest, 1, bytes);
        assert_in_range(bytes - newest, 0, 24 << 20);
        total += newest;
        if (copy % 100 == 0)
            let_seconds_pass();
    }
}

static int set_up(void **state)
{
    (void)state;
    spaces = (struct ww_spaces){.names = &names};
    strcpy(path, "/tmp/whywait-build-XXXXXX");
    close(mkstemp(path));
    write_build('1');
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    ww_spaces_deinit(&spaces);
    unlink(path);
    return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_new_build_has_its_own_names),     TEST(an_old_build_never_has_the_new_names),
        TEST(a_file_is_closed_and_opened_again), TEST(a_deleted_file_stays_open_while_it_is_mapped),
        TEST(a_name_takes_little_of_the_file),   TEST(the_symbols_of_many_programs_are_bounded),
    };
    int fd = open("/proc/self/exe", O_RDONLY);
    program_size = (size_t)read(fd, program, sizeof program);
    close(fd);
    spaces = (struct ww_spaces){.names = &names};
    ww_spaces_load_process(&spaces, getpid());
    ww_spaces_find(&spaces, ww_spaces_view(&spaces, getpid(), 0), (uintptr_t)marker_of_build_1,
                   &marker);
    ww_spaces_deinit(&spaces);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ww_names_deinit(&names);
    return failures;
}
