#include "live/runtime/go/program.h"

#include "base/cursor.h"

#include <inttypes.h>
#include <stdio.h>

static const uint32_t GO_1_18 = 0xfffffff0;
static const uint32_t GO_1_20 = 0xfffffff1;

/* The words of runtime.moduledata. Go 1.20 put two more before the types. */
enum { NAMES = 1, UNITS = 4, FILES = 7, VALUES = 10, FUNCTIONS = 13, INDEX_LENGTH = 17 };
enum { TEXT = 22, TEXT_END, BSS = 28, BSS_END, TYPES = 35, MODULE_WORDS = 48 };
/* The 32-bit words of runtime._func. */
enum { ENTRY, NAME, SP_TABLE = 4, FILE_TABLE, LINE_TABLE, TABLE_COUNT, UNIT, FUNCTION_WORDS = 11 };
enum { LARGEST_DATA = 32 << 20, MOST_PLACES = 1 << 15, LONGEST_NAME = 256 };

struct function {
    uint64_t record, entry;
    uint32_t words[FUNCTION_WORDS];
};

void ww_go_program_deinit(struct ww_go_program *program)
{
    ww_map_deinit(&program->places);
    ww_arena_deinit(&program->arena);
}

static bool read_function(const struct ww_go_program *program, uint64_t index,
                          struct function *function)
{
    const struct ww_target *target = program->target;
    uint32_t row[2];
    if (!target->read(target, program->functions + 8 * index, row, sizeof row))
        return false;
    function->record = program->functions + row[1];
    function->entry = program->text + row[0];
    return target->read(target, function->record, function->words, sizeof function->words) &&
           function->words[ENTRY] == row[0];
}

static bool find_function(const struct ww_go_program *program, uint64_t address,
                          struct function *function)
{
    uint64_t low = 0;
    if (address < program->text || address >= program->text_end)
        return false;
    for (uint64_t high = program->function_count; high - low > 1;) {
        uint64_t middle = low + (high - low) / 2;
        uint32_t start = ww_target_u32(program->target, program->functions + 8 * middle);
        *(program->text + start <= address ? &low : &high) = middle;
    }
    return read_function(program, low, function);
}

static uint32_t take_varint(const uint8_t **at)
{
    uint32_t number = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        number |= (uint32_t)(**at & 0x7f) << shift;
        if (*(*at)++ < 0x80)
            break;
    }
    return number;
}

/* A table has pairs of steps, of the value and of the address. -1 if it has none for that. */
static int32_t value_at(const struct ww_go_program *program, const struct function *function,
                        uint32_t table, uint64_t address)
{
    enum { LONGEST_PAIR = 10, LONGEST_TABLE = 64 << 10 };
    uint8_t bytes[512];
    uint32_t value = UINT32_MAX;
    uint64_t reached = function->entry;
    for (size_t used = 0; table && used < LONGEST_TABLE;) {
        const uint8_t *at = bytes;
        if (!program->target->read(program->target, program->values + table + used, bytes,
                                   sizeof bytes))
            break;
        while (at + LONGEST_PAIR <= bytes + sizeof bytes) {
            uint32_t step = take_varint(&at);
            if (!step && reached != function->entry)
                return -1;
            value += step & 1 ? ~(step >> 1) : step >> 1;
            reached += take_varint(&at);
            if (address < reached)
                return (int32_t)value;
        }
        used += (size_t)(at - bytes);
    }
    return -1;
}

static void read_text(const struct ww_go_program *program, uint64_t address,
                      char text[LONGEST_NAME])
{
    bool is_read = program->target->read(program->target, address, text, LONGEST_NAME);
    text[is_read ? LONGEST_NAME - 1 : 0] = 0;
}

static void read_file(const struct ww_go_program *program, const struct function *function,
                      uint64_t address, char file[LONGEST_NAME])
{
    int32_t index = value_at(program, function, function->words[FILE_TABLE], address);
    uint64_t slot = program->units + 4 * ((uint64_t)function->words[UNIT] + (uint32_t)index);
    read_text(program, index < 0 ? 0 : program->files + ww_target_u32(program->target, slot), file);
}

static bool is_library(const struct ww_go_program *program, const char *file)
{
    if (strstr(file, "@v") || strstr(file, "/vendor/") || *file == '<' || !*file)
        return true;
    if (*program->root)
        return strncmp(file, program->root, strlen(program->root)) == 0;
    /* Without folders, only the standard library and the main module can lack a domain. */
    size_t length = strcspn(file, "/");
    return !memchr(file, '.', length) && (strlen(program->main_module) != length ||
                                          memcmp(file, program->main_module, length) != 0);
}

static bool add_frame(const struct ww_go_program *program, const struct function *function,
                      uint32_t name, uint64_t address, struct ww_go_place *place)
{
    char text[LONGEST_NAME];
    char file[LONGEST_NAME];
    read_text(program, program->names + name, text);
    read_file(program, function, address, file);
    int32_t line = value_at(program, function, function->words[LINE_TABLE], address);
    struct ww_frame frame = {.function = ww_names_add_string(program->target->names, text),
                             .file = ww_names_add_string(program->target->names, file),
                             .line = (uint32_t)WW_MAX(line, 0),
                             .flags =
                                 WW_FRAME_JIT | (is_library(program, file) ? WW_FRAME_LIBRARY : 0)};
    if (*text && frame.function)
        place->frames[place->count++] = frame;
    return *text && frame.function;
}

/* Adds the functions that were inlined at the address. Returns that of the outermost call. */
static uint64_t add_inlined(const struct ww_go_program *program, const struct function *function,
                            uint64_t address, struct ww_go_place *place)
{
    enum { INDEX_TABLE = 2, TREE = 3, DEEPEST = 32 };
    const struct ww_target *target = program->target;
    bool is_old = program->is_before_1_20;
    uint64_t words = FUNCTION_WORDS - is_old;
    uint64_t tables = function->words[TABLE_COUNT];
    if (!program->function_data || tables <= INDEX_TABLE ||
        function->words[words - 1] >> 24 <= TREE)
        return address;
    uint32_t table = ww_target_u32(target, function->record + 4 * (words + INDEX_TABLE));
    uint32_t tree = ww_target_u32(target, function->record + 4 * (words + tables + TREE));
    for (int depth = 0; tree != UINT32_MAX && depth < DEEPEST; depth++) {
        int32_t index = value_at(program, function, table, address);
        uint32_t call[2]; /* its name, and its place in the caller */
        uint64_t at = is_old ? 20 * (uint64_t)index + 12 : 16 * (uint64_t)index + 4;
        if (index < 0 || !target->read(target, program->function_data + tree + at, call, 8))
            break;
        if (place->count + 1 < WW_GO_MOST_INLINED)
            add_frame(program, function, call[0], address, place);
        address = function->entry + call[1];
    }
    return address;
}

struct ww_go_place *ww_go_place_at(struct ww_go_program *program, uint64_t return_address)
{
    struct ww_go_place *kept = (void *)(uintptr_t)ww_map_get(&program->places, return_address);
    struct function function;
    if (kept || program->places.count >= MOST_PLACES ||
        !find_function(program, return_address - 1, &function))
        return kept;
    int32_t size = value_at(program, &function, function.words[SP_TABLE], return_address - 1);
    struct ww_go_place place = {return_address, function.entry, .frame_size = (uint32_t)size};
    uint64_t address = add_inlined(program, &function, return_address - 1, &place);
    if (size < 0 || !add_frame(program, &function, function.words[NAME], address, &place) ||
        !(kept = ww_arena_alloc(&program->arena, sizeof place)) ||
        !ww_map_put(&program->places, return_address, (uintptr_t)kept))
        return NULL;
    *kept = place;
    return kept;
}

/* ---- Finding the tables ---- */

/* The runtime's first functions show where the standard library lay, and the last function is the
 * main package's. */
static void find_roots(struct ww_go_program *program)
{
    enum { REACH = 64 };
    char file[LONGEST_NAME];
    struct function function;
    for (uint64_t i = 0; i < REACH && read_function(program, i, &function); i++) {
        read_file(program, &function, function.entry, file);
        const char *inside = strstr(file, "/src/internal/");
        if (inside)
            snprintf(program->root, sizeof program->root, "%.*s/src/", (int)(inside - file), file);
    }
    for (uint64_t i = 1; i < REACH && !*program->main_module &&
                         read_function(program, program->function_count - i, &function);
         i++) {
        read_text(program, program->names + function.words[NAME], file);
        if (strncmp(file, "main.", strlen("main.")) != 0)
            continue;
        read_file(program, &function, function.entry, file);
        if (*file != '<')
            snprintf(program->main_module, sizeof program->main_module, "%.*s",
                     (int)strcspn(file, "/"), file);
    }
}

/* NULL if it cannot be read. */
static uint64_t *read_words(const struct ww_target *target, uint64_t start, uint64_t end)
{
    uint64_t *words = end > start && end - start <= LARGEST_DATA ? malloc(end - start) : NULL;
    if (words && target->read(target, start, words, end - start))
        return words;
    free(words);
    return NULL;
}

/* It is the slice whose first element is the goroutine with the id 1. */
static bool find_goroutines(struct ww_go_program *program, uint64_t start, uint64_t end)
{
    enum { SELF = 9, ID = 19, LATER_ID = 20, MOST = 1 << 26 }; /* in words */
    const struct ww_target *target = program->target;
    uint64_t *words = read_words(target, start, end);
    for (size_t i = 0; words && !program->all_goroutines && i + 3 <= (end - start) / 8; i++) {
        uint64_t record[LATER_ID + 1];
        if (words[i] <= UINT16_MAX || words[i + 1] < 2 || words[i + 1] > words[i + 2] ||
            words[i + 2] > MOST)
            continue;
        uint64_t first = ww_target_word(target, words[i]);
        if (!target->read(target, first, record, sizeof record) || record[SELF] != first ||
            (record[ID] != 1 && record[LATER_ID] != 1))
            continue;
        program->id_offset = 8 * (record[LATER_ID] == 1 ? LATER_ID : ID);
        program->all_goroutines = start + 8 * i;
    }
    free(words);
    return program->all_goroutines;
}

static bool take_module(struct ww_go_program *program, const uint64_t *module)
{
    enum { NAMES_OFFSET = 4, LONGEST_HEADER = 256 };
    uint64_t header[NAMES_OFFSET + 1];
    if (module[NAMES] - module[0] - 1 >= LONGEST_HEADER || module[TEXT] >= module[TEXT_END] ||
        module[INDEX_LENGTH] - 2 > UINT32_MAX ||
        !program->target->read(program->target, module[0], header, sizeof header) ||
        ((uint32_t)header[0] != GO_1_18 && (uint32_t)header[0] != GO_1_20) ||
        module[0] + header[NAMES_OFFSET] != module[NAMES])
        return false;
    program->is_before_1_20 = (uint32_t)header[0] == GO_1_18;
    program->names = module[NAMES];
    program->units = module[UNITS];
    program->files = module[FILES];
    program->values = module[VALUES];
    program->functions = module[FUNCTIONS];
    program->function_count = module[INDEX_LENGTH] - 1;
    program->text = module[TEXT];
    program->text_end = module[TEXT_END];
    /* The types' start and end, read-only data, and the functions' data. Where these are not four
     * addresses, inlined functions go unnamed. */
    const uint64_t *types = module + TYPES + (program->is_before_1_20 ? 0 : 2);
    if (types[0] >= program->text_end && types[1] > types[0] && types[2] >= program->text_end &&
        types[3] >= program->text_end)
        program->function_data = types[3];
    find_roots(program);
    return find_goroutines(program, module[BSS], module[BSS_END]);
}

bool ww_go_locate(struct ww_go_program *program)
{
    enum { MOST_MAPPINGS = 4 }; /* the program's own data comes before any library's */
    char line[512];
    snprintf(line, sizeof line, "/proc/%" PRId32 "/maps", program->target->pid);
    FILE *maps = fopen(line, "re");
    bool is_found = false;
    for (int tried = 0;
         maps && !is_found && tried < MOST_MAPPINGS && fgets(line, sizeof line, maps);) {
        char *at;
        uint64_t start = strtoull(line, &at, 16);
        uint64_t end = *at == '-' ? strtoull(at + 1, &at, 16) : 0;
        if (strncmp(at, " rw-p", strlen(" rw-p")) != 0 || !strchr(at, '/'))
            continue;
        tried++;
        uint64_t *words = read_words(program->target, start, end);
        for (size_t i = 0; words && !is_found && i + MODULE_WORDS <= (end - start) / 8; i++)
            is_found = take_module(program, words + i);
        free(words);
    }
    if (maps)
        fclose(maps);
    return is_found;
}
