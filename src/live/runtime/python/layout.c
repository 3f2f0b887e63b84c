/* Where each version keeps what is read. It does not change within a minor version. */
#include "live/runtime/python/python.h"

enum { OLDEST = 9, SELF_DESCRIBING = 13, NEWEST = 15 };

/* clang-format off */
static const struct ww_python_layout layouts[] = {
    /* _PyRuntime and interpreter, thread, frame, code, string. From 3.13 on, most of these are
     * the places in _Py_DebugOffsets that hold the offsets. */
    {32, 0, 8,   8, 176, 24, 0,    24, 32, 104, 56, 0,     112, 104, 64, 48, 40, 120,    48, 72},
    {32, 0, 8,   8, 176, 24, 0,    24, 32, 96, 56, 0,      112, 104, 64, 48, 40, 120,    48, 72},
    {40, 0, 16,  8, 152, 8, 56,    48, 32, 56, 24, 68,     128, 112, 32, 184, 72, 136,   48, 72},
    {40, 0, 72,  8, 136, 0, 56,    8, 0, 56, 40, 70,       128, 112, 32, 192, 68, 136,   40, 56},
    {40, 64, 72, 168, 192, 184, 0, 232, 240, 248, 40, 264, 296, 280, 32, 344, 312, 304,  40, 56},
    {40, 64, 72, 192, 216, 208, 0, 256, 264, 272, 40, 288, 336, 320, 32, 384, 352, 344,  40, 56},
    {40, 64, 72, 192, 240, 208, 0, 320, 328, 336, 40, 352, 400, 384, 32, 448, 416, 408,  40, 56},
};
/* clang-format on */

static const char *read_debug_offsets(struct ww_python *python)
{
    enum { FREE_THREADED = 2, WORDS = 64 };
    struct ww_python_layout *at = &python->at;
    uint16_t *const described[] = {&at->interpreters, &at->next_interpreter,
                                   &at->threads,      &at->next_thread,
                                   &at->pthread,      &at->top,
                                   &at->caller,       &at->code,
                                   &at->instruction,  &at->entry,
                                   &at->name,         &at->file,
                                   &at->bytecode,     &at->first_line,
                                   &at->line_table};
    uint64_t offsets[WORDS];
    if (!python->target->read(python->target, python->runtime, offsets, sizeof offsets) ||
        memcmp(offsets, "xdebugpy", 8) != 0)
        return "its table of offsets is missing";
    if (offsets[FREE_THREADED])
        return "free-threaded builds are not read";
    for (size_t i = 0; i < WW_LENGTH(described); i++) {
        if (offsets[*described[i] / 8] > INT16_MAX)
            return "its table of offsets is not as expected";
        *described[i] = (uint16_t)offsets[*described[i] / 8];
    }
    return (at->caller | at->code | at->instruction | at->entry) >= WW_CHAIN_LARGEST_FRAME ||
                   (at->caller | at->code | at->instruction) % 8
               ? "its frames are not as expected"
               : NULL;
}

/* Py_Version came with 3.11. The two before it are told by what they added. */
static int find_minor_version(const struct ww_target *target)
{
    uint64_t version = target->variable(target, "Py_Version");
    if (version)
        return (int)(ww_target_u32(target, version) >> 16) - 0x300;
    return target->variable(target, "PyExc_EncodingWarning") ? 10
           : target->variable(target, "Py_GenericAliasType") ? 9
                                                             : 0;
}

bool ww_python_find_layout(struct ww_python *python, const char **problem)
{
    const struct ww_target *target = python->target;
    python->runtime = target->variable(target, "_PyRuntime");
    python->code_type = target->variable(target, "PyCode_Type");
    python->text_type = target->variable(target, "PyUnicode_Type");
    python->bytes_type = target->variable(target, "PyBytes_Type");
    python->dict_type = target->variable(target, "PyDict_Type");
    python->minor = find_minor_version(target);
    /* The process has ended, or has not relocated its data yet. */
    if (python->code_type && !ww_target_word(target, python->code_type + WW_PY_TYPE))
        return false;
    char name[sizeof "code"];
    if (!python->runtime || !python->code_type || !python->text_type || !python->bytes_type ||
        !python->dict_type || python->minor < OLDEST || python->minor > NEWEST) {
        *problem = "only versions 3.9 to 3.15 are read";
        return false;
    }
    python->at = layouts[python->minor - OLDEST];
    if (python->minor >= SELF_DESCRIBING && (*problem = read_debug_offsets(python)))
        return false;
    if (target->read(target, ww_target_word(target, python->code_type + WW_PY_TYPE_NAME), name,
                     sizeof name) &&
        memcmp(name, "code", sizeof name) == 0)
        return true;
    *problem = "its objects are not laid out as in a usual 64-bit build";
    return false;
}
