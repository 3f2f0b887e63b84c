/* The framing of a Perfetto trace: packets, compressed packets, damage and cut ends. */
#include "read/perfetto/parts.h"

#include "input/codec.h"

enum { PACKET_KEY = WW_WIRE_BYTES(1) };
enum { DEFLATED = WW_WIRE_BYTES(50), ZSTD_PACKED = WW_WIRE_BYTES(133) };

struct walk {
    struct ww_perfetto *reader;
    ww_perfetto_visitor *visit;
    void *context;
    struct ww_codec codec;
    struct ww_unpacked unpacked;
};

/* `packed` gets the field with further packets, or the key 0. False if the packet is broken. */
static bool parse_packet(struct ww_cursor body, struct ww_perfetto_packet *packet,
                         struct ww_wire_field *packed)
{
    enum { STATE_CLEARED = 1 };
    *packet = (struct ww_perfetto_packet){0};
    packed->key = 0;
    for (struct ww_wire_field field; ww_wire_next(&body, &field);) {
        switch (field.key) {
        case WW_WIRE_BYTES(1):
            packet->ftrace = ww_wire_bytes(&field);
            break;
        case WW_WIRE_BYTES(2):
            packet->process_tree = ww_wire_bytes(&field);
            break;
        case WW_WIRE_BYTES(6):
            packet->clocks = ww_wire_bytes(&field);
            break;
        case WW_WIRE_NUMBER(8):
            packet->time = field.value;
            break;
        case WW_WIRE_NUMBER(10):
            packet->sequence = (uint32_t)field.value;
            break;
        case WW_WIRE_BYTES(12):
            packet->interned = ww_wire_bytes(&field);
            break;
        case WW_WIRE_NUMBER(13):
        case WW_WIRE_NUMBER(41): /* its older form, a boolean */
            packet->clears_interned |= field.value & STATE_CLEARED;
            break;
        case WW_WIRE_BYTES(34):
            packet->ftrace_stats = ww_wire_bytes(&field);
            break;
        case WW_WIRE_NUMBER(42):
            packet->follows_loss = field.value;
            break;
        case WW_WIRE_BYTES(45):
            packet->system_info = ww_wire_bytes(&field);
            break;
        case WW_WIRE_NUMBER(58):
            packet->clock = field.value;
            break;
        case WW_WIRE_BYTES(76):
            packet->frame = ww_wire_bytes(&field);
            break;
        case WW_WIRE_BYTES(95):
            packet->etw = ww_wire_bytes(&field);
            break;
        case WW_WIRE_NUMBER(98):
            packet->machine = field.value;
            break;
        case WW_WIRE_BYTES(117):
            packet->task_state = ww_wire_bytes(&field);
            break;
        case WW_WIRE_BYTES(118):
            packet->frequency = ww_wire_bytes(&field);
            break;
        case WW_WIRE_BYTES(120):
            packet->task_rename = ww_wire_bytes(&field);
            break;
        case WW_WIRE_BYTES(122):
            packet->task_tree = ww_wire_bytes(&field);
            break;
        case WW_WIRE_BYTES(WW_EXTENSION_FIELD):
            packet->extension = ww_wire_bytes(&field);
            break;
        case DEFLATED:
        case ZSTD_PACKED:
            *packed = field;
            break;
        default:
            break;
        }
    }
    return !body.failed;
}

/* Whether a packet that is cut off begins as only a large one of Perfetto's does. */
static bool begins_large_packet(struct ww_cursor rest)
{
    bool is_packet = ww_cursor_u8(&rest) == PACKET_KEY;
    uint64_t size = ww_varint_take(&rest);
    uint64_t key = ww_varint_take(&rest);
    uint64_t inner_size = ww_varint_take(&rest);
    bool is_large =
        key == DEFLATED || key == ZSTD_PACKED || key == WW_WIRE_BYTES(1) || key == WW_WIRE_BYTES(2);
    return is_packet && is_large && !rest.failed && size > 0x7f && size - inner_size < 64;
}

/* There is no magic number, and text that begins with an empty line can pass for one packet. */
int ww_perfetto_probe(const uint8_t *data, size_t size)
{
    enum { ENOUGH = 4, LOOK = 64 };
    struct ww_cursor rest = ww_cursor_over(data, size, false);
    if (begins_large_packet(rest))
        return 60;
    unsigned packets = 0;
    unsigned telling = 0;
    for (struct ww_wire_field field; packets < LOOK && telling < ENOUGH; packets++) {
        struct ww_perfetto_packet packet;
        struct ww_wire_field packed;
        if (!ww_wire_next(&rest, &field) || field.key != PACKET_KEY ||
            !parse_packet(ww_wire_bytes(&field), &packet, &packed))
            break;
        telling += packed.key || packet.ftrace.at || packet.etw.at || packet.process_tree.at ||
                   packet.system_info.at || packet.clocks.at || packet.sequence;
    }
    return telling == ENOUGH ? 95 : telling && packets > 1 ? 60 : telling ? 20 : 0;
}

/* Visits a packet or, if it only holds others, leaves them in `packed`. */
static struct ww_error *visit_packet(struct walk *walk, const struct ww_wire_field *field,
                                     struct ww_wire_field *packed)
{
    struct ww_perfetto_packet packet;
    if (!parse_packet(ww_wire_bytes(field), &packet, packed)) {
        walk->reader->damaged++;
        packed->key = 0;
    } else if (!packed->key) {
        WW_TRY(walk->visit(walk->context, &packet));
        walk->reader->position += field->value;
    }
    return NULL;
}

static struct ww_error *visit_packed(struct walk *walk, const struct ww_wire_field *packed,
                                     size_t offset)
{
    walk->codec.method = packed->key == DEFLATED ? WW_CODEC_ZLIB : WW_CODEC_ZSTD;
    WW_TRY(ww_codec_unpack(&walk->codec, ww_wire_bytes(packed), offset, &walk->unpacked));
    struct ww_cursor rest = ww_cursor_over(walk->unpacked.items, walk->unpacked.count, false);
    for (struct ww_wire_field field; ww_wire_next(&rest, &field);) {
        struct ww_wire_field nested = {0};
        WW_TRY(field.key == PACKET_KEY ? visit_packet(walk, &field, &nested) : NULL);
        rest.failed |= field.key != PACKET_KEY || nested.key;
    }
    return rest.failed ? ww_error_at(offset, "a packet inside the compressed data is damaged")
                       : NULL;
}

static struct ww_error *walk_file(struct walk *walk)
{
    struct ww_perfetto *reader = walk->reader;
    const struct ww_input *input = reader->source->input;
    struct ww_cursor rest = ww_cursor_over(input->data, input->size, false);
    size_t at = 0;
    for (struct ww_wire_field field; at < input->size; at = (size_t)(rest.at - input->data)) {
        /* A disk that filled can leave zeros where the last packets should be. */
        if (*rest.at != PACKET_KEY && !ww_is_all_zeros(rest.at, ww_cursor_left(&rest)))
            return ww_error_at(at, at ? "the file is damaged: no packet begins here"
                                      : "not a Perfetto trace: it does not begin with a packet");
        if (!ww_wire_next(&rest, &field))
            break;
        struct ww_wire_field packed;
        WW_TRY(visit_packet(walk, &field, &packed));
        WW_TRY(packed.key ? visit_packed(walk, &packed, at) : NULL);
        ww_input_mark_read(input, input->data + at, (size_t)(rest.at - input->data) - at);
    }
    reader->cut = at < input->size;
    if (reader->cut)
        ww_warn(reader->source->warnings,
                "the recording is cut short; the whole events up to offset %zu were read", at);
    ww_input_release(input);
    return NULL;
}

struct ww_error *ww_perfetto_walk(struct ww_perfetto *reader, ww_perfetto_visitor *visit,
                                  void *context)
{
    struct walk walk = {.reader = reader,
                        .visit = visit,
                        .context = context,
                        .codec = {.file_size = reader->source->input->size}};
    reader->position = reader->damaged = 0;
    struct ww_error *error = walk_file(&walk);
    ww_codec_deinit(&walk.codec);
    free(walk.unpacked.items);
    return error;
}
