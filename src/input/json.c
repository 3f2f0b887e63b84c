#include "input/json.h"

#include <jansson.h>
#include <stdlib.h>

static bool convert_scalar(const json_t *json, struct ww_value *value)
{
    if (json_is_integer(json))
        *value = (struct ww_value){WW_VALUE_INTEGER, .integer = json_integer_value(json)};
    else if (json_is_real(json))
        *value = (struct ww_value){WW_VALUE_REAL, .real = json_real_value(json)};
    else if (json_is_string(json))
        *value = (struct ww_value){WW_VALUE_TEXT, .text = json_string_value(json)};
    else if (json_is_boolean(json))
        *value = (struct ww_value){WW_VALUE_BOOLEAN, .integer = json_is_true(json)};
    else
        *value = (struct ww_value){.kind = WW_VALUE_NULL};
    return !json_is_object(json) && !json_is_array(json);
}

/* False without memory. */
static bool pass_list(const char *key, const json_t *json, ww_json_member *take, void *context)
{
    size_t count = json_array_size(json);
    int64_t *list = calloc(count + 1, sizeof *list);
    bool integers = true;
    if (!list)
        return false;
    for (size_t i = 0; i < count; i++) {
        integers &= json_is_integer(json_array_get(json, i));
        list[i] = json_integer_value(json_array_get(json, i));
    }
    take(context, key,
         integers ? &(struct ww_value){WW_VALUE_LIST, (uint32_t)count, .list = list} : NULL);
    free(list);
    return true;
}

static struct ww_error *refuse(const json_error_t *fault)
{
    if (json_error_code(fault) == json_error_out_of_memory)
        return ww_error_no_memory();
    return ww_error_new(WW_ERROR_INPUT, "the JSON is %s",
                        json_error_code(fault) == json_error_stack_overflow ? "nested too deeply"
                                                                            : "damaged");
}

struct ww_error *ww_json_read_object(struct ww_line *text, ww_json_member *take, void *context)
{
    json_error_t fault = {0};
    json_t *object = json_loadb(text->at, WW_MIN(ww_line_length(*text), WW_MAX_LINE_BYTES),
                                JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &fault);
    text->at += WW_MIN((size_t)WW_MAX(fault.position, 0), ww_line_length(*text));
    struct ww_error *error = json_is_object(object) ? NULL : refuse(&fault);
    for (void *at = json_object_iter(object); at && !error;
         at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        const json_t *member = json_object_iter_value(at);
        struct ww_value value;
        if (!json_is_array(member))
            take(context, key, convert_scalar(member, &value) ? &value : NULL);
        else if (!pass_list(key, member, take, context))
            error = ww_error_no_memory();
    }
    json_decref(object);
    return error;
}
