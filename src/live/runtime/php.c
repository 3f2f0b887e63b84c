/* PHP's frames: a list of zend_execute_data, which starts in executor_globals. */
#include "live/proc/proc.h"
#include "live/runtime/runtime.h"

#include <stdio.h>

/* Offsets that all known versions share. */
enum {
    GLOBALS_CURRENT_FRAME = 488,
    FRAME_OPLINE = 0,
    FRAME_FUNCTION = 24,
    FRAME_CALLER = 48,
    FUNCTION_NAME = 8,
    FUNCTION_SCOPE = 16,
    CLASS_NAME = 8,
    OPLINE_LINE = 24,
    OPLINE_SIZE = 32,
    TABLE_BUCKETS = 16,
    MODULE_API = 4,
};

enum { INTERNAL_FUNCTION = 1, USER_FUNCTION = 2, EVALUATED_CODE = 4 };
enum { LONGEST_TEXT = 512, FUNCTION_WORDS = 23 };

/* Offsets in zend_op_array, by ZEND_MODULE_API_NO. */
static const struct layout {
    uint32_t api;
    uint8_t opline_count, oplines, file; /* the first line follows the file */
} layouts[] = {
    {20220829, 80, 88, 152},  /* 8.2 */
    {20230831, 76, 80, 144},  /* 8.3 */
    {20240924, 96, 104, 168}, /* 8.4 */
    {20250925, 96, 104, 168}, /* 8.5 */
};

struct php {
    const struct ww_target *target;
    const struct layout *layout;
    uint64_t globals;
    int32_t current_frame, main_tid;
};

static bool recognises(const char *module, const char *function)
{
    (void)function;
    return strncmp(module, "php", 3) == 0 || strncmp(module, "libphp", 6) == 0 ||
           strncmp(module, "lsphp", 5) == 0;
}

static void *attach(const struct ww_target *target, const char **problem)
{
    enum { LONGER_GLOBALS_API = 20250925, ADDED_BYTES = 24 };
    uint64_t globals = target->variable(target, "executor_globals");
    uint64_t modules = target->variable(target, "module_registry");
    if (!globals && target->variable(target, "executor_globals_offset"))
        *problem = "it is a thread-safe build";
    if (!globals || !modules)
        return NULL;
    uint64_t core = ww_target_word(target, ww_target_word(target, modules + TABLE_BUCKETS));
    uint32_t api = core && core != UINT64_MAX ? ww_target_u32(target, core + MODULE_API) : 0;
    for (size_t i = 0; i < WW_LENGTH(layouts); i++) {
        struct php *php = layouts[i].api == api ? malloc(sizeof *php) : NULL;
        if (php) {
            *php = (struct php){target, &layouts[i], globals,
                                GLOBALS_CURRENT_FRAME + (api >= LONGER_GLOBALS_API) * ADDED_BYTES,
                                ww_proc_innermost_id(AT_FDCWD, target->pid, &(unsigned){0})};
            return php;
        }
    }
    if (api)
        *problem = "only versions 8.2 to 8.5 are known";
    return NULL;
}

/* Only one thread runs PHP, but an extension may start others. */
static bool find_chain(void *state, const struct ww_target_thread *thread,
                       struct ww_frame_chain *chain)
{
    const struct php *php = state;
    if (php->main_tid && thread->inner_tid != php->main_tid)
        return false;
    *chain = (struct ww_frame_chain){.root = php->globals,
                                     .holder = WW_CHAIN_UNUSED,
                                     .top = php->current_frame,
                                     .next = FRAME_CALLER,
                                     .frame_size = FRAME_CALLER + 8,
                                     .words = {FRAME_FUNCTION, FRAME_OPLINE, FRAME_FUNCTION},
                                     .tag = FUNCTION_NAME};
    return true;
}

/* Of a zend_string. An anonymous class's name ends at the zero within it. */
static bool read_string(const struct ww_target *target, uint64_t address, char text[LONGEST_TEXT])
{
    enum { TYPE_BITS = 15, STRING = 6 };
    struct {
        uint32_t references, type;
        uint64_t hash, length;
    } head;
    return target->read(target, address, &head, sizeof head) && (head.type & TYPE_BITS) == STRING &&
           head.length < LONGEST_TEXT &&
           target->read(target, address + sizeof head, text, head.length + 1) &&
           !text[head.length] && text[0];
}

static ww_name name_function(const struct ww_target *target, uint64_t name, uint64_t scope,
                             uint32_t first_line)
{
    char function[LONGEST_TEXT];
    char class_name[LONGEST_TEXT];
    char whole[2 * LONGEST_TEXT + 2];
    if (!name)
        return ww_names_add_string(target->names, "{main}");
    if (!read_string(target, name, function) ||
        (scope && !read_string(target, ww_target_word(target, scope + CLASS_NAME), class_name)))
        return 0;
    /* Closures are told apart by their line alone, since the frame has the file. */
    if (strstr(function, "{closure"))
        snprintf(function, sizeof function, "{closure:%u}", first_line);
    snprintf(whole, sizeof whole, "%s%s%s", scope ? class_name : "", scope ? "::" : "", function);
    return ww_names_add_string(target->names, whole);
}

static bool is_library(const char *file)
{
    return strstr(file, "/vendor/") || strstr(file, "/share/php") || strstr(file, "/lib/php/") ||
           strstr(file, "/share/pear/");
}

static enum ww_chain_naming name_frame(void *state, const struct ww_chain_frame *raw, size_t level,
                                       struct ww_frame *frame)
{
    const struct php *php = state;
    const struct ww_target *target = php->target;
    uint64_t function[FUNCTION_WORDS] = {0};
    char file[LONGEST_TEXT];
    if (!raw->words[0])
        return WW_NAMED; /* a placeholder, as below a generator */
    if (!target->read(target, raw->words[0], function, FUNCTION_SCOPE + 8) ||
        function[FUNCTION_NAME / 8] != raw->tag)
        return WW_NOT_NAMEABLE;
    uint8_t type = (uint8_t)function[0];
    if (type == INTERNAL_FUNCTION && !raw->tag)
        return WW_NAMED; /* the bottom of a fiber */
    frame->flags = WW_FRAME_JIT | WW_FRAME_LIBRARY;
    if (type != INTERNAL_FUNCTION) {
        if ((type != USER_FUNCTION && type != EVALUATED_CODE) ||
            !target->read(target, raw->words[0], function, php->layout->file + 12U) ||
            !read_string(target, function[php->layout->file / 8], file))
            return WW_NOT_NAMEABLE;
        uint32_t count;
        memcpy(&count, (char *)function + php->layout->opline_count, sizeof count);
        uint64_t offset = raw->words[1] - function[php->layout->oplines / 8];
        /* A running function keeps its place in a register, and stores it before each call. */
        if (offset / OPLINE_SIZE < count && offset % OPLINE_SIZE == 0)
            frame->line = ww_target_u32(target, raw->words[1] + OPLINE_LINE);
        else if (level || !raw->tag)
            return WW_NOT_NAMEABLE;
        frame->file = ww_names_add_string(target->names, file);
        frame->flags = WW_FRAME_JIT | (is_library(file) ? WW_FRAME_LIBRARY : 0);
    }
    frame->function = name_function(target, raw->tag, function[FUNCTION_SCOPE / 8],
                                    (uint32_t)function[php->layout->file / 8 + 1]);
    return frame->function ? WW_NAMED : WW_NOT_NAMEABLE;
}

static bool is_loop(const char *function)
{
    return strcmp(function, "execute_ex") == 0;
}

const struct ww_runtime ww_runtime_php = {.name = "PHP",
                                          .recognises = recognises,
                                          .attach = attach,
                                          .detach = free,
                                          .find_chain = find_chain,
                                          .name_frame = name_frame,
                                          .is_loop = is_loop};
