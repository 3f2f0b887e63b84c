/* Reading the kernel's format texts. */
#include "read/tracepoint/tracepoint.h"

void ww_tracepoints_init(struct ww_tracepoints *set, struct ww_names *names, bool big_endian)
{
    *set = (struct ww_tracepoints){.names = names, .big_endian = big_endian};
    ww_state_code_init(&set->states, NULL);
}

void ww_tracepoints_deinit(struct ww_tracepoints *set)
{
    ww_recorder_ids_deinit(&set->own);
    ww_map_deinit(&set->by_id);
    ww_arena_deinit(&set->arena);
}

static unsigned long number_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    return at ? strtoul(at + strlen(label), NULL, 10) : UINT32_MAX;
}

/* A line reads "field:char prev_comm[16]; offset:8; size:16; signed:0;". */
struct ww_field ww_format_field(const char *format, const char *name)
{
    size_t length = strlen(name);
    for (const char *line = format; (line = strstr(line, "field:"));) {
        const char *end = line + strcspn(line, ";");
        const char *name_end = end;
        if (end[-1] == ']')
            while (name_end > line && *name_end != '[')
                name_end--;
        if (*end && (size_t)(name_end - line) > length &&
            memcmp(name_end - length, name, length) == 0 &&
            strchr(" *", *(name_end - length - 1))) {
            unsigned long offset = number_after(end, "offset:");
            unsigned long size = number_after(end, "size:");
            if (offset >= UINT16_MAX || size >= UINT16_MAX)
                break;
            struct ww_field field = {(uint16_t)offset, size ? (uint16_t)size : UINT16_MAX,
                                     WW_FIELD_INLINE};
            if (size == 4 && strncmp(line, "field:__data_loc", 16) == 0)
                field.storage = WW_FIELD_DATA_LOC;
            if (size == 4 && strncmp(line, "field:__rel_loc", 15) == 0)
                field.storage = WW_FIELD_REL_LOC;
            return field;
        }
        line = end;
    }
    return (struct ww_field){0};
}

static struct ww_field claim(struct ww_tracepoint *layout, const char *format, const char *name)
{
    struct ww_field field = ww_format_field(format, name);
    size_t end = (size_t)field.offset + (field.size == UINT16_MAX ? 0 : field.size);
    layout->least_size = WW_MAX(layout->least_size, end);
    return field;
}

static struct ww_error *add_layout(struct ww_tracepoints *set,
                                   const struct ww_tracepoint_kind *kind, const char *format)
{
    struct ww_tracepoint *layout = ww_arena_alloc(&set->arena, sizeof *layout);
    if (!layout || !ww_map_put(&set->by_id, number_after(format, "\nID:"), (uintptr_t)layout))
        return ww_error_no_memory();
    layout->kind = kind;
    layout->decode = kind->decode;
    layout->flags = claim(layout, format, "common_flags");
    layout->pid = claim(layout, format, "common_pid");
    layout->native = set->big_endian == ww_host_is_big_endian() && layout->flags.size == 1;
    const char *missing = layout->pid.size == 4 ? NULL : "common_pid";
    for (size_t i = 0; i < WW_TRACEPOINT_FIELDS && kind->fields[i].name; i++) {
        struct ww_field field = layout->fields[i] = claim(layout, format, kind->fields[i].name);
        bool is_name = kind->fields[i].form == WW_FORM_TEXT;
        bool is_long = field.size == 8 && !ww_host_is_big_endian(); /* its low half comes first */
        if (field.size || !kind->fields[i].is_recorders)
            layout->native &= field.storage == WW_FIELD_INLINE &&
                              (is_name ? field.size == WW_COMM_SIZE : field.size == 4 || is_long);
        if (!field.size && i < kind->required)
            missing = kind->fields[i].name;
    }
    if (missing) {
        layout->least_size = SIZE_MAX;
        return ww_error_new(WW_ERROR_INPUT,
                            "the recorded format of %s is damaged: it has no field %s", kind->name,
                            missing);
    }
    if (strcmp(kind->name, WW_NAMED_CALL_PREFIX) == 0) {
        const char *name = strstr(format, kind->name) + strlen(kind->name);
        layout->call = ww_system_call_named(set->names, name, strcspn(name, "\n"));
    }
    if (strcmp(kind->name, "sched_switch") == 0)
        ww_state_code_from_format(&set->states, format);
    return NULL;
}

struct ww_error *ww_tracepoints_add_format(struct ww_tracepoints *set, const char *text,
                                           size_t size)
{
    static const char label[] = "name: ";
    const size_t skip = sizeof label - 1;
    const char *line_end =
        size > skip && memcmp(text, label, skip) == 0 ? memchr(text, '\n', size) : NULL;
    const struct ww_tracepoint_kind *kind =
        line_end ? ww_tracepoint_kind_named(text + skip, (size_t)(line_end - text) - skip) : NULL;
    if (!kind)
        return NULL;
    char *format = calloc(1, size + 1);
    struct ww_error *error =
        format ? add_layout(set, kind, memcpy(format, text, size)) : ww_error_no_memory();
    free(format);
    return error;
}
