/* top's arithmetic, on a made-up /proc and cgroup tree; and a program dumping its own threads. */
#include "live/proc/sampler.h"
#include "support/check.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const folders[] = {"7", "7/task", "7/task/7", "a", "a/b"};
static const char *const files[] = {"7/task/7/stat", "7/task/7/schedstat", "7/task/7/cgroup",
                                    "a/cpu.stat"};

static void put(int root, size_t file, const char *text)
{
    int fd = openat(root, files[file], O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    close(fd);
}

TEST(a_starved_thread_and_a_throttled_parent_group_show)
{
    char path[] = "/tmp/whywait-test-XXXXXX";
    assert_non_null(mkdtemp(path));
    int root = open(path, O_RDONLY | O_DIRECTORY);
    for (size_t i = 0; i < WW_LENGTH(folders); i++)
        mkdirat(root, folders[i], 0700);
    put(root, 0, "7 (x) y) R 1 1 1 0 0 0 0 0 0 0 5 5 0 0 20 0 1 0 99 0 0\n");
    put(root, 1, "100 200 3\n");
    put(root, 2, "0::/a/b\n");
    put(root, 3, "nr_periods 10\nnr_throttled 1\nthrottled_usec 5\n");
    struct ww_sampler sampler = {.proc = root, .cgroup_root = path};
    assert_succeeds(ww_sampler_sample(&sampler));

    put(root, 3, "nr_periods 20\nnr_throttled 5\nthrottled_usec 12\n");
    assert_succeeds(ww_sampler_sample(&sampler));
    const struct ww_sampled_thread *thread = sampler.threads.items;
    int64_t shown = sampler.interval_ns;
    assert_string_equal(thread->stat.name, "x) y");
    assert_int_equal(thread->wait_ns, shown);
    assert_string_equal(thread->limiter->path, "/a");
    assert_int_equal(thread->limiter->throttled_periods, 4);
    assert_int_equal(thread->limiter->throttled_ns, 7000);

    put(root, 1, "150 90000000200 4\n");
    assert_succeeds(ww_sampler_sample(&sampler));
    assert_int_equal(sampler.threads.items->run_ns, 50);
    assert_int_equal(sampler.threads.items->wait_ns, 90000000000 - shown);

    ww_sampler_deinit(&sampler);
    for (size_t i = 0; i < WW_LENGTH(files); i++)
        unlinkat(root, files[i], 0);
    for (size_t i = WW_LENGTH(folders); i--;)
        unlinkat(root, folders[i], AT_REMOVEDIR);
    close(root);
    rmdir(path);
}

TEST(a_program_dumps_itself)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    assert_succeeds(ww_dump_threads(0, stream));
    fclose(stream);
    assert_non_null(strstr(text, "| state=R schedstat=( "));
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_starved_thread_and_a_throttled_parent_group_show),
        cmocka_unit_test(a_program_dumps_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
