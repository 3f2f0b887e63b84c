/* Finds the fields that the table of tracepoints lists in the printed text of an event. */
#include "read/tracepoint/fields.h"
#include "read/ftrace_text/body.h"

static bool take_key(struct ww_line *line, const char *key)
{
    return ww_line_take(line, key) && ww_line_take(line, "=");
}

/* What follows "KEY=". A name may look like a field, so a number that does not begin the line is
 * sought from the end, and text from the start. `at` is NULL if there is none. */
static struct ww_line find_value(struct ww_line body, const char *key, bool is_text)
{
    struct ww_line rest = body;
    if (take_key(&rest, key))
        return rest;
    for (size_t i = 1, length = ww_line_length(body); i < length; i++) {
        rest.at = is_text ? body.at + i : body.end - i;
        if (*rest.at == key[0] && rest.at[-1] == ' ' && take_key(&rest, key))
            return rest;
    }
    return (struct ww_line){NULL, NULL};
}

static void set_text(struct ww_fields *fields, size_t index, struct ww_line text)
{
    ww_fields_set_text(fields, index, text.at, ww_line_length(text));
}

static struct ww_line text_until(struct ww_line value, const char *until)
{
    if (until && !*until)
        return ww_scan_word(&value);
    const char *after = until ? ww_scan_last_field(value, until).at : NULL;
    if (after)
        value.end = WW_MAX(after - strlen(until) - 1, value.at);
    return value;
}

static void scan_field(struct ww_line body, struct ww_fields *fields, size_t index)
{
    const struct ww_field_kind *field = &fields->layout.kind->fields[index];
    struct ww_line value =
        field->printed ? find_value(body, field->printed, false) : (struct ww_line){NULL, NULL};
    uint64_t number;
    if (!value.at && !(value = find_value(body, field->name, field->form == WW_FORM_TEXT)).at)
        return;
    if (field->form == WW_FORM_TEXT) {
        set_text(fields, index, text_until(value, field->until));
    } else if (field->form == WW_FORM_FUNCTION) {
        value = ww_scan_word(&value);
        value.end = ww_line_find(value, "+") ? ww_line_find(value, "+") : value.end;
        if (value.at < value.end && !ww_is_digit(*value.at))
            set_text(fields, index, value);
    } else if ((field->form == WW_FORM_HEX ? ww_scan_hex : ww_scan_number)(&value, &number)) {
        ww_fields_set_number(fields, index, number);
    }
}

/* "MAJOR,MINOR RWBS BYTES (COMMAND) SECTOR + SECTORS". Some events lack BYTES or the command. */
static bool scan_request(struct ww_line line, struct ww_fields *fields)
{
    enum { MINOR_BITS = 20 };
    uint64_t major;
    uint64_t minor;
    uint64_t sector;
    uint64_t sectors;
    if (!ww_scan_decimal(&line, &major) || !ww_line_take(&line, ",") ||
        !ww_scan_decimal(&line, &minor) || !ww_line_take(&line, " "))
        return false;
    set_text(fields, 3, ww_scan_word(&line));
    const char *plus = ww_line_find(line, " + ");
    for (line.at = plus ? plus : line.end; line.at[-1] != ' ';)
        line.at--;
    if (!ww_scan_number(&line, &sector) || !ww_line_take(&line, " + ") ||
        !ww_scan_decimal(&line, &sectors))
        return false;
    ww_fields_set_number(fields, 0, major << MINOR_BITS | minor);
    ww_fields_set_number(fields, 1, sector);
    ww_fields_set_number(fields, 2, (uint32_t)sectors);
    return true;
}

/* "NAME (PID), page cache ...". */
static bool scan_victim(struct ww_line line, struct ww_fields *fields)
{
    struct ww_line id = {ww_line_find(line, "), page cache"), line.end};
    uint64_t pid;
    while (id.at && id.at > line.at && ww_is_digit(id.at[-1]))
        id.at--;
    if (!id.at || id.at - line.at < 2 || id.at[-1] != '(')
        return false;
    set_text(fields, 1, (struct ww_line){line.at, id.at - 2});
    ww_scan_decimal(&id, &pid);
    ww_fields_set_number(fields, 0, pid);
    return true;
}

/* "NR 202 (7f00, ...)" or, for an event that is named after its call, "uaddr: 0x7f00, ...". The
 * kernel's own text has that first key in the event's name. */
static bool scan_system_call(struct ww_body *body, struct ww_fields *fields)
{
    struct ww_line line = body->text;
    struct ww_line name = body->event_name;
    uint64_t number;
    if (ww_line_is(name, "sys_enter")) {
        if (!ww_line_take(&line, "NR ") || !ww_scan_number(&line, &number))
            return false;
        ww_fields_set_number(fields, 0, number);
        if (ww_line_take(&line, " (") && ww_scan_hex(&line, &number))
            ww_fields_set_number(fields, 1, number);
        return true;
    }
    const char *bracket = ww_line_find(name, "(");
    ww_line_take(&name, bracket ? "sys_" : WW_NAMED_CALL_PREFIX);
    name.end = bracket ? bracket : name.end;
    fields->layout.call = ww_system_call_named(body->names, name.at, ww_line_length(name));
    if ((bracket || ww_scan_past(&line, ": ")) && ww_scan_hex(&line, &number))
        ww_fields_set_number(fields, 0, number);
    return true;
}

/* "cpu: 0002 target:   0 step: ..." or, from Android's kernels, "cpu 2 offline error=0". */
static bool scan_hotplug(struct ww_line line, struct ww_fields *fields)
{
    uint64_t cpu;
    uint64_t target;
    if (!(ww_line_take(&line, "cpu: ") || ww_line_take(&line, "cpu ")) ||
        !ww_scan_decimal(&line, &cpu))
        return false;
    if (ww_line_take(&line, " target:")) {
        while (ww_line_take(&line, " "))
            continue;
        if (!ww_scan_decimal(&line, &target))
            return false;
    } else {
        target = !ww_line_take(&line, " offline error=0");
    }
    ww_fields_set_number(fields, 0, cpu);
    ww_fields_set_number(fields, 1, target);
    return true;
}

enum ww_outcome ww_decode_by_fields(struct ww_body *body, struct ww_event *event)
{
    const struct ww_tracepoint_kind *kind = body->kind;
    struct ww_fields fields;
    ww_fields_begin(&fields, kind);
    /* trace-cmd report -R prints every event as keys and values. */
    bool scanned = kind->printed == WW_PRINTED_REQUEST       ? scan_request(body->text, &fields)
                   : kind->printed == WW_PRINTED_VICTIM      ? scan_victim(body->text, &fields)
                   : kind->printed == WW_PRINTED_HOTPLUG     ? scan_hotplug(body->text, &fields)
                   : kind->printed == WW_PRINTED_SYSTEM_CALL ? scan_system_call(body, &fields)
                                                             : false;
    for (size_t i = 0; !scanned && i < WW_TRACEPOINT_FIELDS && kind->fields[i].name; i++) {
        if (!kind->fields[i].is_recorders)
            scan_field(body->text, &fields, i);
        if (i < kind->required && !ww_fields_has(&fields, i))
            return WW_LINE_DAMAGED;
    }
    body->by_android |= (kind->flags & WW_KIND_ANDROID) != 0;
    return ww_fields_decode(&fields, body->tracepoints, event) ? WW_LINE_EVENT : WW_LINE_SKIPPED;
}
