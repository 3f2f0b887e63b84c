/* The source lines of a library that is compiled here and loaded into this process. */
#include "symbol/live_process.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

/* Each function starts with code that is inlined from the first line. clang describes a function
 * inside its namespaces, as rustc does. */
static const char source[] = "static inline void set(volatile int *to, int n) { *to = n; }\n"
                             "#define F(n) extern \"C\" void line##n(int *to) { set(to, n); }\n"
                             "namespace a { namespace b { namespace c { F(3) } } }\n"
                             "namespace d { namespace e { F(4) }\n"
                             "              F(5) }\n"
                             "F(6)\n"
                             "namespace f { namespace g { F(7) } }\n";

/* NULL without the compiler. */
static void *load_library(const char *path)
{
    char command[256];
    snprintf(command, sizeof command, "clang -xc++ -O2 -gdwarf-4 -fPIC -shared -o %s -", path);
    if (system("command -v clang >/dev/null") != 0) /* NOLINT(cert-env33-c) */
        return NULL;
    FILE *compiler = popen(command, "w"); /* NOLINT(cert-env33-c) */
    assert_non_null(compiler);
    fputs(source, compiler);
    assert_int_equal(pclose(compiler), 0);
    void *library = dlopen(path, RTLD_NOW);
    assert_non_null(library);
    return library;
}

static void inlined_code_has_the_line_of_its_call_in_any_namespace(void **state)
{
    (void)state;
    char path[] = "/tmp/whywait-lines-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    void *library = load_library(path);
    struct ww_names names = {0};
    struct ww_spaces spaces = {.names = &names};
    bool is_loaded = library && ww_spaces_load_process(&spaces, getpid());
    unlink(path);
    if (!library)
        skip();
    assert_true(is_loaded);
    ww_view view = ww_spaces_view(&spaces, getpid(), INT64_MAX);
    for (unsigned line = 3; line <= 7; line++) {
        char name[16];
        snprintf(name, sizeof name, "line%u", line);
        struct ww_frame frame =
            ww_spaces_frame(&spaces, view, (uintptr_t)dlsym(library, name), false);
        assert_string_equal(ww_names_text(&names, frame.function), name);
        assert_int_equal(frame.line, line);
    }
    ww_spaces_deinit(&spaces);
    ww_names_deinit(&names);
    dlclose(library);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inlined_code_has_the_line_of_its_call_in_any_namespace)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
