/* Each rule of the table classes some wait of a committed recording, and the manual has its row. */
#include "explain/incident/explainer.h"
#include "support/script.h"
#include "trace/timeline_loader.h"

#include <glob.h>

static void note_rules(const char *path, bool fired[WW_RULE_COUNT])
{
    struct ww_warnings warnings = {0};
    struct ww_trace_options options = {.read.stacks = true, .warnings = &warnings};
    struct ww_trace *trace;
    struct ww_explainer explainer = {0};
    assert_null(ww_trace_create(path, &options, &trace));
    assert_null(ww_timeline_load(&explainer.timeline, trace));
    ww_explainer_start(&explainer);
    for (size_t thread = 1; thread < explainer.timeline.tracks.count; thread++) {
        const struct ww_thread_track *track = ww_track_of(&explainer.timeline, thread);
        for (size_t i = 0; i < track->intervals.count; i++)
            if (ww_state_in(track->intervals.items[i].state, WW_QUEUED_STATES | WW_WAITING_STATES))
                fired[ww_wait_at(&explainer.waits, thread, i).rule] = true;
        for (size_t i = 0; track->extras && i < track->extras->calls.count; i++)
            fired[ww_wait_of_call(&explainer.waits, thread, i).rule] = true;
    }
    ww_explainer_deinit(&explainer);
    ww_trace_destroy(trace);
    ww_warnings_deinit(&warnings);
}

static void test_each_rule_fires(void **state)
{
    (void)state;
    glob_t found;
    bool fired[WW_RULE_COUNT] = {0};
    assert_int_equal(glob("tests/data/*.data*", 0, NULL, &found), 0);
    assert_int_equal(glob("tests/data/*/*.data.xz", GLOB_APPEND, NULL, &found), 0);
    assert_int_equal(glob("tests/data/phone.txt", GLOB_APPEND, NULL, &found), 0);
    assert_int_equal(glob("tests/data/faults/hitrace-marker.txt", GLOB_APPEND, NULL, &found), 0);
    assert_int_equal(glob("tests/data/faults/loopback.txt", GLOB_APPEND, NULL, &found), 0);
    assert_int_equal(glob("tests/data/ebpf/*.data", GLOB_APPEND, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        note_rules(found.gl_pathv[i], fired);
    globfree(&found);
    assert_false(fired[WW_NO_RULE]);
    int silent = 0;
    for (int rule = WW_NO_RULE + 1; rule < WW_RULE_COUNT; rule++)
        if (!fired[rule]) {
            print_error("%s never fires\n", ww_rules[rule].key);
            silent++;
        }
    assert_int_equal(silent, 0);
}

/* The table as docs/why.md has it, with the empty line that ends it. */
static const char *table_of_rules(void)
{
    static char table[1 << 14];
    size_t used =
        (size_t)snprintf(table, sizeof table, "| `rule` | `kind` | When |\n|---|---|---|\n");
    for (int rule = WW_NO_RULE + 1; rule < WW_RULE_COUNT; rule++)
        used += (size_t)snprintf(table + used, sizeof table - used, "| `%s` | `%s` | %s |\n",
                                 ww_rules[rule].key, ww_wait_kind_name(ww_rules[rule].kind),
                                 ww_rules[rule].when);
    table[used] = '\n';
    return table;
}

static void test_the_manual_has_the_table(void **state)
{
    (void)state;
    static char manual[1 << 16];
    FILE *file = fopen("docs/why.md", "r");
    assert_non_null(file);
    assert_true(fread(manual, 1, sizeof manual - 1, file) > 0);
    fclose(file);
    if (!strstr(manual, table_of_rules()))
        fail_msg("the table in docs/why.md is out of date: run ./dev rule-table");
}

int main(int count, char **arguments)
{
    if (count == 2 && strcmp(arguments[1], "--table") == 0)
        return fputs(table_of_rules(), stdout) == EOF;
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_each_rule_fires),
                                       cmocka_unit_test(test_the_manual_has_the_table)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
