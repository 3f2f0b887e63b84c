/* A method's name, file and line, and whether it is the application's. */
#include "base/text.h"
#include "live/runtime/hotspot/vm.h"

#include <stdio.h>

enum origin { UNKNOWN, APPLICATION, LIBRARY };

static const char *file_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/* The URL that a class was loaded from. Most versions hide the field that leads there, so it is
 * found by the class of its value. */
static uint64_t location_of(struct ww_jvm *vm, uint64_t class)
{
    enum { FIRST_FIELD = 8, END_OF_FIELDS = 192 };
    uint64_t mirror = ww_jvm_root(vm, ww_jvm_word(vm, class, vm->at.class_mirror));
    uint64_t source = 0;
    for (uint64_t at = FIRST_FIELD; mirror && !source && at < END_OF_FIELDS;
         at += vm->has_narrow_objects ? 4 : 8)
        source = ww_jvm_follow(vm, ww_jvm_reference(vm, mirror + at), WW_JAVA_CODE_SOURCE);
    return ww_jvm_follow(vm, source, WW_JAVA_LOCATION);
}

/* The path has its escapes undone. That of an archive within another loses its closing "!/". */
static bool read_path(struct ww_jvm *vm, uint64_t url, char path[WW_JVM_TEXT])
{
    if (!ww_jvm_string(vm, ww_jvm_follow(vm, url, WW_JAVA_PATH), path))
        return false;
    char *to = path;
    for (const char *from = path; *from; from++) {
        bool is_escape = *from == '%' && from[1] && from[2];
        *to++ = (char)(is_escape ? strtol((char[]){from[1], from[2], 0}, NULL, 16) : *from);
        from += is_escape ? 2 : 0;
    }
    *to = 0;
    if (ww_ends_with(path, "!/"))
        path[strlen(path) - 2] = 0;
    return true;
}

static bool is_of_boot_loader(const struct ww_jvm *vm, uint64_t loader)
{
    return !ww_jvm_word(vm, loader, vm->at.loader_object);
}

static uint64_t find_class(const struct ww_jvm *vm, const char *wanted)
{
    enum { MOST_STEPS = 200000 };
    char name[WW_JVM_TEXT];
    size_t steps = 0;
    for (uint64_t loader = ww_jvm_word(vm, vm->at.loaders, 0); loader && steps++ < MOST_STEPS;
         loader = ww_jvm_word(vm, loader, vm->at.loader_next))
        for (uint64_t class =
                 is_of_boot_loader(vm, loader) ? 0 : ww_jvm_word(vm, loader, vm->at.loader_classes);
             class && steps++ < MOST_STEPS; class = ww_jvm_word(vm, class, vm->at.class_next))
            if (ww_jvm_class_name(vm, class, name) && strcmp(name, wanted) == 0)
                return class;
    return 0;
}

/* The command begins with a jar, a class, or a module and a class. */
static void find_main_jar(struct ww_jvm *vm)
{
    char command[WW_JVM_TEXT];
    char path[WW_JVM_TEXT];
    vm->knows_main_jar = true;
    ww_jvm_text(vm, ww_jvm_word(vm, vm->at.java_command, 0), command, sizeof command);
    size_t first_word = strcspn(command, " ");
    char *jar = strstr(command, ".jar");
    snprintf(path, sizeof path, "%.*s", (int)first_word, command);
    uint64_t class = ww_ends_with(path, ".jar") ? 0 : find_class(vm, file_name(path));
    if (!class && jar)
        snprintf(path, sizeof path, "%.*s.jar", (int)(jar - command), command);
    else if (!read_path(vm, location_of(vm, class), path))
        return;
    snprintf(vm->main_jar, sizeof vm->main_jar, "%s", file_name(path));
}

/* The application is what lies in folders, and in the jar that the JVM was started with. */
static enum origin find_origin(struct ww_jvm *vm, uint64_t class)
{
    char text[WW_JVM_TEXT];
    if (is_of_boot_loader(vm, ww_jvm_word(vm, class, vm->at.class_loader)))
        return LIBRARY;
    uint64_t url = location_of(vm, class);
    if (!ww_jvm_string(vm, ww_jvm_follow(vm, url, WW_JAVA_PROTOCOL), text))
        return UNKNOWN;
    if (strcmp(text, "jrt") == 0)
        return LIBRARY;
    if (!read_path(vm, url, text))
        return UNKNOWN;
    if (!ww_ends_with(text, ".jar"))
        return APPLICATION;
    if (!vm->knows_main_jar)
        find_main_jar(vm);
    return !vm->main_jar[0] || strcmp(file_name(text), vm->main_jar) == 0 ? APPLICATION : LIBRARY;
}

static enum origin origin_of(struct ww_jvm *vm, uint64_t class, const char *name)
{
    enum { MOST_CLASSES = 16384 };
    uint64_t key = ww_hash_add(ww_hash_text(name), class);
    enum origin origin = (enum origin)ww_map_get(&vm->origins, key);
    if (vm->origins.count >= MOST_CLASSES)
        ww_map_deinit(&vm->origins);
    if (!origin && (origin = find_origin(vm, class)))
        ww_map_put(&vm->origins, key, origin);
    return origin;
}

static uint32_t next_signed(struct ww_jvm_stream *stream)
{
    uint32_t number = ww_jvm_next_number(stream);
    return number >> 1 ^ -(number & 1);
}

/* The table has steps in bytecode index and line, mostly both in one byte. */
static uint32_t find_line(const struct ww_jvm *vm, uint64_t table, uint32_t wanted)
{
    enum { LONG_STEP = 0xff, MOST_STEPS = 65536 };
    struct ww_jvm_stream stream = {vm, .address = table};
    uint32_t index = 0;
    uint32_t line = 0;
    uint32_t best_index = 0;
    uint32_t best_line = 0;
    uint8_t byte;
    for (size_t i = 0; i < MOST_STEPS && (byte = ww_jvm_next_byte(&stream)); i++) {
        index += byte == LONG_STEP ? next_signed(&stream) : byte >> 3U;
        line += byte == LONG_STEP ? next_signed(&stream) : byte & 7U;
        if (index == wanted)
            return line;
        if (index < wanted && index >= best_index) {
            best_index = index;
            best_line = line;
        }
    }
    return stream.failed ? 0 : best_line;
}

bool ww_jvm_name_method(struct ww_jvm *vm, uint64_t method, int64_t bytecode_index,
                        struct ww_frame *frame)
{
    enum { HAS_LINES = 1 };
    const struct ww_jvm_layout *at = &vm->at;
    char class_name[WW_JVM_TEXT];
    char text[WW_JVM_TEXT];
    char function[2 * WW_JVM_TEXT];
    uint64_t body = ww_jvm_word(vm, method, at->method_body);
    uint64_t pool = ww_jvm_word(vm, body, at->body_pool);
    uint64_t class = ww_jvm_word(vm, pool, at->pool_class);
    uint64_t code_size = ww_jvm_number(vm, body, at->body_code_size, 2);
    *frame = (struct ww_frame){0};
    if (!class ||
        ww_jvm_word(vm, ww_jvm_word(vm, class, at->class_pool), at->pool_class) != class ||
        (code_size && bytecode_index >= (int64_t)code_size) ||
        !ww_jvm_class_name(vm, class, class_name) ||
        !ww_jvm_pool_text(vm, pool, ww_jvm_number(vm, body, at->body_name, 2), text))
        return false;
    /* Java's own stack traces leave these out too. */
    if (strstr(class_name, "$$Lambda") || strstr(class_name, "java.lang.invoke.LambdaForm$") ||
        (strstr(class_name, "java.lang.invoke.") && ww_ends_with(class_name, "$Holder")))
        return true;
    snprintf(function, sizeof function, "%s.%s", class_name, text);
    frame->function = ww_names_add_string(vm->target->names, function);
    uint64_t source =
        ww_jvm_number(vm, pool, at->pool_source, 2) | ww_jvm_number(vm, class, at->class_source, 2);
    if (ww_jvm_pool_text(vm, pool, source, text))
        frame->file = ww_names_add_string(vm->target->names, text);
    if (bytecode_index >= 0 && (ww_jvm_number(vm, body, at->body_flags, 1) & HAS_LINES))
        frame->line = find_line(vm, body + at->body_size + code_size, (uint32_t)bytecode_index);
    enum origin origin = origin_of(vm, class, class_name);
    bool is_generated = origin == UNKNOWN && !frame->file;
    frame->flags = WW_FRAME_JIT | (origin == LIBRARY || is_generated ? WW_FRAME_LIBRARY : 0);
    return true;
}
