/* The page's image of a timeline leaves nothing out. If this fails for a member that was just
 * added, give that member its line in src/report/view/image.c. */
#include "report/view/image.h"
#include "support/script.h"
#include "trace/timeline_loader.h"

#include <glob.h>

/* Pointers and capacities differ between the two, so this only asks that no word became 0. */
static void assert_words_kept(const char *name, const void *original, const void *copy, size_t size)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t before;
        uint64_t after;
        memcpy(&before, (const char *)original + at, sizeof before);
        memcpy(&after, (const char *)copy + at, sizeof after);
        if (before && !after)
            fail_msg("the image lacks the member at byte %zu of %s", at, name);
    }
}
#define ASSERT_KEPT(original, copy) assert_words_kept(#original, original, copy, sizeof *(original))

static void assert_tracks_kept(const struct ww_timeline *timeline, const struct ww_timeline *copy)
{
    assert_int_equal(copy->tracks.count, timeline->tracks.count);
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        const struct ww_thread_track *track = &timeline->tracks.items[i];
        const struct ww_thread_track *other = &copy->tracks.items[i];
        const struct ww_thread *thread = ww_timeline_thread(timeline, i);
        ASSERT_KEPT(thread, ww_timeline_thread(copy, i));
        if (thread->process)
            ASSERT_KEPT(thread->process, ww_timeline_thread(copy, i)->process);
        if (track->extras)
            ASSERT_KEPT(track->extras, other->extras);
        assert_int_equal(other->intervals.count, track->intervals.count);
        if (!track->intervals.count)
            continue;
        ASSERT_KEPT(track, other);
        assert_memory_equal(other->intervals.items, track->intervals.items,
                            track->intervals.count * sizeof *track->intervals.items);
    }
    for (size_t i = 0; i < timeline->cpus.count; i++) {
        struct ww_cpu_track cpu = timeline->cpus.items[i];
        memset(&cpu.idle_marks, 0, sizeof cpu.idle_marks); /* they only save time */
        cpu.idle_ns = 0;
        if (cpu.intervals.count)
            ASSERT_KEPT(&cpu, &copy->cpus.items[i]);
    }
}

static void assert_image_is_whole(struct ww_trace *trace)
{
    struct ww_timeline timeline = {0};
    char *bytes;
    size_t size;
    struct ww_out *out = calloc(1, sizeof *out);
    assert_succeeds(ww_timeline_load(&timeline, trace));
    out->stream = open_memstream(&bytes, &size);
    ww_image_write(out, &timeline, (struct ww_window){timeline.facts.start, timeline.facts.end});
    assert_succeeds(ww_out_flush(out));
    fclose(out->stream);
    for (size_t missing = 0; missing <= 1; missing++) {
        struct ww_timeline copy = {0};
        struct ww_tables tables = {0};
        struct ww_error *error = ww_image_read((uint8_t *)bytes, size - missing, &copy, &tables);
        if (missing) {
            assert_fails_with(error, "damaged");
        } else {
            assert_succeeds(error);
            ASSERT_KEPT(&timeline, &copy);
            assert_tracks_kept(&timeline, &copy);
        }
        ww_timeline_deinit(&copy);
        ww_tables_deinit(&tables);
    }
    free(bytes);
    free(out);
    ww_timeline_deinit(&timeline);
    ww_trace_destroy(trace);
}

TEST(the_image_of_every_fixture_reads_back_whole)
{
    glob_t found;
    assert_int_equal(glob("tests/data/*.xz", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct ww_warnings warnings = {0};
        struct ww_trace *trace;
        assert_succeeds(ww_trace_create(found.gl_pathv[i],
                                        &(struct ww_trace_options){.warnings = &warnings}, &trace));
        assert_image_is_whole(trace);
        ww_warnings_deinit(&warnings);
    }
    globfree(&found);
}

TEST(so_does_that_of_improvised_events_of_every_kind)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct script *script = script_create();
        struct ww_warnings warnings = {0};
        script_improvise(script, seed, 400, 0);
        assert_image_is_whole(
            script_trace(script, &(struct ww_trace_options){.warnings = &warnings}));
        ww_warnings_deinit(&warnings);
        script_destroy(script);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_image_of_every_fixture_reads_back_whole),
        cmocka_unit_test(so_does_that_of_improvised_events_of_every_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
