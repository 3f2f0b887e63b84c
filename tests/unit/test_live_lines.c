/* The source lines and unwind rules of a library that is compiled here and loaded into this
 * process. */
#include "symbol/live_process.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

/* Each function starts with code that is inlined from the first line. clang describes a function
 * inside its namespaces, as rustc does. */
static const char inlined[] = "static inline void set(volatile int *to, int n) { *to = n; }\n"
                              "#define F(n) extern \"C\" void line##n(int *to) { set(to, n); }\n"
                              "namespace a { namespace b { namespace c { F(3) } } }\n"
                              "namespace d { namespace e { F(4) }\n"
                              "              F(5) }\n"
                              "F(6)\n"
                              "namespace f { namespace g { F(7) } }\n";

/* 600 functions of one instruction, whose lines go down and whose files take turns. All but the
 * last are in one sequence of rows. */
static const char many[] = ".file 1 \"even.c\"\n.file 2 \"odd.c\"\n"
                           ".macro function file, line\n"
                           ".globl f\\line\n.type f\\line, STT_FUNC\nf\\line:\n"
                           ".cfi_startproc\n.loc \\file \\line\nnop\n.cfi_endproc\n"
                           ".size f\\line, . - f\\line\n.endm\n"
                           ".altmacro\n.set n, 600\n.rept 599\n"
                           "function %(1 + (n & 1)), %(n * 100)\n.set n, n - 1\n.endr\n"
                           ".section .text.last, \"ax\"\nfunction 2, 100\n";

#define IN_FOLDER "-xc -fdebug-compilation-dir=/folder"
#define ASSEMBLE "-xassembler -fno-integrated-as -Wa,--noexecstack"

static struct ww_names names;
static struct ww_spaces spaces;
static void *library;

/* Skips the test without the tool. */
static ww_view load_library(const char *tool, const char *options, const char *source)
{
    char command[256];
    char path[] = "/tmp/whywait-lines-XXXXXX";
    snprintf(command, sizeof command, "command -v clang >/dev/null && command -v %s >/dev/null",
             tool);
    if (system(command) != 0) /* NOLINT(cert-env33-c) */
        skip();
    assert_int_equal(close(mkstemp(path)), 0);
    snprintf(command, sizeof command, "clang %s -fPIC -shared -o %s -", options, path);
    FILE *compiler = popen(command, "w"); /* NOLINT(cert-env33-c) */
    assert_non_null(compiler);
    fputs(source, compiler);
    library = pclose(compiler) == 0 ? dlopen(path, RTLD_NOW) : NULL;
    bool is_loaded = library && ww_spaces_load_process(&spaces, getpid());
    unlink(path);
    assert_true(is_loaded);
    return ww_spaces_view(&spaces, getpid(), INT64_MAX);
}

static struct ww_frame frame_of(ww_view view, const char *stem, unsigned line)
{
    char name[16];
    snprintf(name, sizeof name, "%s%u", stem, line);
    struct ww_frame frame = ww_spaces_frame(&spaces, view, (uintptr_t)dlsym(library, name), false);
    assert_string_equal(ww_names_text(&names, frame.function), name);
    return frame;
}

static void inlined_code_has_the_line_of_its_call_in_any_namespace(void **state)
{
    (void)state;
    ww_view view = load_library("ld", "-xc++ -O2 -gdwarf-4", inlined);
    for (unsigned line = 3; line <= 7; line++)
        assert_int_equal(frame_of(view, "line", line).line, line);
}

static void each_row_of_a_long_table_is_found(void **state)
{
    ww_view view = load_library("as", *state, many);
    for (unsigned number = 1; number <= 600; number++) {
        struct ww_frame frame = frame_of(view, "f", number * 100);
        assert_int_equal(frame.line, number * 100);
        assert_non_null(strstr(ww_names_text(&names, frame.file), number % 2 ? "odd.c" : "even.c"));
    }
}

/* Its name is among the others in .debug_str, which fill many pages. */
static void a_file_has_the_folder_of_its_unit(void **state)
{
    static char source[1 << 16];
    size_t size = (size_t)sprintf(source, "#line 7 \"part.c\"\nvoid f7(void) {}\n");
    for (int i = 0; i < 500; i++)
        size += (size_t)sprintf(source + size, "int variable_%060d;\n", i);
    ww_view view = load_library("ld", *state, source);
    assert_string_equal(ww_names_text(&names, frame_of(view, "f", 7).file), "/folder/part.c");
}

/* gold puts .eh_frame_hdr after .eh_frame, as BOLT does. */
static void rules_are_found_in_any_order_of_sections(void **state)
{
    (void)state;
    ww_view view = load_library("ld.gold", ASSEMBLE " -fuse-ld=gold", many);
    const struct ww_symbol_search search = ww_spaces_search(&spaces);
    uint64_t offset;
    struct ww_binary *binary =
        ww_spaces_find(&spaces, view, (uintptr_t)dlsym(library, "f30000"), &offset);
    assert_true(ww_binary_rule(binary, &search, offset).is_exact);
}

static int set_up(void **state)
{
    (void)state;
    spaces = (struct ww_spaces){.names = &names};
    library = NULL;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    ww_spaces_deinit(&spaces);
    return library ? dlclose(library) : 0;
}

#define TEST(name, options) \
    cmocka_unit_test_prestate_setup_teardown(name, set_up, tear_down, options)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(inlined_code_has_the_line_of_its_call_in_any_namespace, NULL),
        TEST(each_row_of_a_long_table_is_found, ASSEMBLE " -Wa,--gdwarf-3"),
        TEST(each_row_of_a_long_table_is_found, ASSEMBLE " -Wa,--gdwarf-5 -gz"),
        TEST(a_file_has_the_folder_of_its_unit, IN_FOLDER " -gdwarf-4"),
        TEST(a_file_has_the_folder_of_its_unit, IN_FOLDER " -gdwarf-4 -gz"),
        TEST(a_file_has_the_folder_of_its_unit, IN_FOLDER " -gdwarf-5"),
        TEST(rules_are_found_in_any_order_of_sections, NULL)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ww_names_deinit(&names);
    return failures;
}
