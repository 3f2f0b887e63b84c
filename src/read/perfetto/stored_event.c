/* Reads the stacks, objects and cgroups that whywait's export defines, and the events that it
 * stores. */
#include "read/perfetto/stored_event.h"

#include "read/perfetto/parts.h"

static uint64_t key_of(enum ww_definition kind, uint64_t id)
{
    return id << 3 | kind;
}

uint32_t ww_perfetto_defined(const struct ww_perfetto *reader, enum ww_definition kind, uint64_t id)
{
    return (uint32_t)ww_map_get(&reader->definitions, key_of(kind, id));
}

void ww_perfetto_read_definition(struct ww_perfetto *reader, struct ww_cursor message)
{
    struct ww_source *source = reader->source;
    struct ww_wire_record record;
    const struct ww_wire_field *fields = record.fields;
    if (!ww_wire_read_record(message, &record, WW_DEFINITION_FIELDS))
        return;
    ww_name texts[3];
    for (size_t i = 0; i < WW_LENGTH(texts); i++)
        texts[i] = ww_perfetto_name(reader, &fields[WW_DEFINITION_TEXTS + i]);
    uint64_t first = fields[WW_DEFINITION_NUMBERS].value;
    uint64_t second = fields[WW_DEFINITION_NUMBERS + 1].value;
    uint64_t kind = fields[WW_DEFINITION_KIND].value;
    uint32_t id = 0;
    bool ok = true;
    if (kind == WW_DEFINES_FRAME && reader->frames.count < WW_MAX_STACK_FRAMES) {
        ok = WW_VEC_PUSH(&reader->frames, (struct ww_frame){texts[0], texts[1], texts[2],
                                                            (uint32_t)first, (uint32_t)second});
    } else if (kind == WW_DEFINES_STACK) {
        id = ww_stacks_add(source->stacks, reader->frames.items, reader->frames.count);
        reader->frames.count = 0;
    } else if (kind == WW_DEFINES_OBJECT) {
        id = ww_objects_add(source->objects,
                            (struct ww_object){first, texts[0], texts[1], texts[2], (uint8_t)second,
                                               (uint8_t)(second >> 8), (uint32_t)(second >> 32)});
    } else if (kind == WW_DEFINES_CGROUP) {
        id = ww_objects_add_cgroup(source->objects,
                                   (struct ww_cgroup){.path = texts[0],
                                                      .quota_ns = (int64_t)first,
                                                      .period_ns = (int64_t)second},
                                   texts[1]);
    }
    if (!ok ||
        (id && !ww_map_put(&reader->definitions, key_of(kind, fields[WW_DEFINITION_ID].value), id)))
        ww_error_keep(&source->names->error, ww_error_no_memory());
}

/* Keeps a damaged file's values within what the model takes. */
static bool is_sound(struct ww_event *event)
{
    if (event->kind == WW_EVENT_PLACEMENT)
        event->placement.in_kernel = *(const uint8_t *)&event->placement.in_kernel != 0;
    bool is_activity =
        event->kind >= WW_EVENT_ACTIVITY_SUBMIT && event->kind <= WW_EVENT_ACTIVITY_END;
    bool has_state = event->kind == WW_EVENT_WAIT_SITE || event->kind == WW_EVENT_STATE;
    if (event->kind == WW_EVENT_GOROUTINE)
        return event->goroutine.since >= 0 && event->goroutine.since < event->time;
    return (!is_activity || event->activity.kind <= WW_ACTIVITY_PRESSURE) &&
           (!has_state || event->site.state < WW_STATE_COUNT);
}

bool ww_perfetto_decode_stored(struct ww_perfetto *reader, struct ww_cursor message,
                               struct ww_event *event)
{
    struct ww_wire_record record;
    const struct ww_wire_field *fields = record.fields;
    if (!ww_wire_read_record(message, &record, WW_STORED_FIRST_MEMBER + WW_STORED_MEMBERS) ||
        fields[WW_STORED_CODE].value - 1 >= WW_LENGTH(ww_stored_kinds))
        return false;
    const struct ww_stored_kind *stored = &ww_stored_kinds[fields[WW_STORED_CODE].value - 1];
    ww_event_reset(event, stored->kind, event->time,
                   fields[WW_STORED_CPU].value ? event->cpu : WW_NO_CPU);
    event->tid = (int64_t)(fields[WW_STORED_TID].value & INT64_MAX) - 1;
    event->flags = (uint8_t)fields[WW_STORED_FLAGS].value;
    event->stack = ww_perfetto_defined(reader, WW_DEFINES_STACK, fields[WW_STORED_STACK].value);
    for (size_t i = 0; i < WW_STORED_MEMBERS && stored->members[i].size; i++) {
        const struct ww_wire_field *field = &fields[WW_STORED_FIRST_MEMBER + i];
        unsigned type = stored->members[i].type;
        if (stored->kind == WW_EVENT_PROCESS_DETAILS && type == WW_MEMBER_NAME) {
            struct ww_cursor command = ww_wire_bytes(field);
            event->process.command =
                ww_names_add_command(reader->source->names, command.at, ww_cursor_left(&command));
            continue;
        }
        ww_member_set(event, stored->members[i],
                      type == WW_MEMBER_NUMBER ? field->value
                      : type == WW_MEMBER_NAME
                          ? ww_perfetto_name(reader, field)
                          : ww_perfetto_defined(reader, (enum ww_definition)type, field->value));
    }
    return is_sound(event);
}
