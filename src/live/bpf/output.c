#include "live/bpf/output.h"

#include "base/names.h"
#include "model/facts.h"

#include <stdio.h>

/* No kernel has counted its events this far, so these ids are free. */
#define FIRST_ID 0x7700000200ULL
enum { COMMON_SIZE = 8, FLAGS_AT = 2, TID_AT = 4, LONGEST_CHAIN = 320 };

#define AS_DESCRIPTION(constant, system, name, fields) {system, name, fields},
static const struct {
    const char *system, *name, *fields;
} events[] = {WW_OUTPUT_EVENTS(AS_DESCRIPTION)};

static void write_field(FILE *format, const char *name, int length, char type, unsigned offset)
{
    fprintf(format, "\tfield:%s %.*s%s;\toffset:%u;\tsize:%d;\tsigned:%d;\n",
            type == 'i'   ? "int"
            : type == 'u' ? "unsigned int"
            : type == 'l' ? "u64"
            : type == 'c' ? "char"
            : type == 'b' ? "__data_loc u8[]"
                          : "__data_loc char[]",
            length, name, type == 'c' ? "[16]" : "", offset,
            type == 'c'   ? WW_COMM_SIZE
            : type == 'l' ? 8
                          : 4,
            type == 'i');
}

/* Readers of perf script's text expect the kernel's own forms for switches and disk requests. */
static const char *fixed_print_format(enum ww_output_event event)
{
    if (event == WW_OUT_SWITCH)
        return "\"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> next_comm=%s "
               "next_pid=%d next_prio=%d\", REC->prev_comm, REC->prev_pid, REC->prev_prio, "
               "(REC->prev_state & 0xff) ? __print_flags(REC->prev_state & 0xff, \"|\", "
               "{ 0x01, \"S\" }, { 0x02, \"D\" }, { 0x04, \"T\" }, { 0x08, \"t\" }, "
               "{ 0x10, \"X\" }, { 0x20, \"Z\" }, { 0x40, \"P\" }, { 0x80, \"I\" }) : \"R\", "
               "REC->prev_state & 0x100 ? \"+\" : \"\", REC->next_comm, REC->next_pid, "
               "REC->next_prio";
    if (event >= WW_OUT_BLOCK_SUBMIT && event <= WW_OUT_BLOCK_COMPLETE)
        return "\"%d,%d %s () %llu + %u []\", REC->dev >> 20, REC->dev & 0xfffff, REC->rwbs, "
               "REC->sector, REC->nr_sector";
    return NULL;
}

/* Writes `"a=%d b=%s", REC->a, __get_str(b)`, in two walks over the fields. */
static void write_print_format(FILE *format, const char *fields)
{
    for (int is_argument = 0; is_argument < 2; is_argument++) {
        fputc('"', format);
        for (const char *at = fields; *at; at += strspn(at, " ")) {
            int length = (int)strcspn(at, ":");
            char type = at[length + 1];
            if (type == 'b') /* it comes last */
                break;
            if (is_argument)
                fprintf(format, type == 't' ? ", __get_str(%.*s)" : ", REC->%.*s", length, at);
            else
                fprintf(format, "%s%.*s=%%%s", at == fields ? "" : " ", length, at,
                        type == 'i'   ? "d"
                        : type == 'u' ? "u"
                        : type == 'l' ? "llu"
                                      : "s");
            at += length + 2;
        }
    }
}

/* Gives each field its natural place. Returns the text of the format, or NULL without memory. */
static char *lay_out(enum ww_output_event event, struct ww_output_layout *layout)
{
    char *text = NULL;
    size_t size;
    FILE *format = open_memstream(&text, &size);
    if (!format)
        return NULL;
    fprintf(format,
            "name: %s\nID: %d\nformat:\n"
            "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
            "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
            "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
            "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n",
            events[event].name, event + 1);
    layout->size = COMMON_SIZE;
    for (const char *at = events[event].fields; *at; at += strspn(at, " ")) {
        int length = (int)strcspn(at, ":");
        char type = layout->types[layout->count] = at[length + 1];
        layout->size += type == 'l' ? layout->size % 8 : 0;
        write_field(format, at, length, type, layout->offsets[layout->count++] = layout->size);
        layout->size += type == 'c' ? WW_COMM_SIZE : type == 'l' ? 8 : 4;
        at += length + 2;
    }
    fputs("\nprint fmt: ", format);
    if (fixed_print_format(event))
        fputs(fixed_print_format(event), format);
    else
        write_print_format(format, events[event].fields);
    fputc('\n', format);
    fclose(format);
    return text;
}

struct ww_error *ww_output_declare(struct ww_output *output, struct ww_capture *capture)
{
    for (unsigned i = 0; i < (capture->stacks ? WW_OUTPUT_EVENT_COUNT : WW_OUT_FRAME); i++) {
        if (ww_output_leaves_out(output, i))
            continue;
        struct ww_output_layout *layout = &output->layouts[i];
        size_t index = capture->events.count;
        struct ww_capture_event *event = WW_VEC_AT(&capture->events, index);
        if (!event)
            return ww_error_no_memory();
        layout->has_chain = capture->call_chains && (i <= WW_OUT_WAKING || i == WW_OUT_SAMPLE);
        *event = (struct ww_capture_event){events[i].system,
                                           events[i].name,
                                           lay_out(i, layout),
                                           ww_capture_attr(PERF_TYPE_TRACEPOINT, i + 1),
                                           {0}};
        event->attr.sample_type |=
            PERF_SAMPLE_RAW | (layout->has_chain ? PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN : 0);
        if (!event->format || !WW_VEC_PUSH(&event->ids, FIRST_ID + i))
            return ww_error_no_memory();
    }
    return NULL;
}

static void hand_over(struct ww_output *output)
{
    if (output->used && !output->error)
        output->error = output->sink(output->context, (const uint8_t *)output->span, output->used);
    output->used = 0;
}

struct ww_error *ww_output_flush(struct ww_output *output)
{
    hand_over(output);
    return ww_error_take(&output->error);
}

static uint8_t *room_for(struct ww_output *output, size_t size)
{
    if (output->used + size > sizeof output->span)
        hand_over(output);
    return (uint8_t *)output->span + output->used;
}

/* Neighbouring numbers are stored one by one: joining them in memory first stalls the CPU. */
static void store32(void *to, uint32_t number)
{
    memcpy(to, &number, sizeof number);
}

static size_t encode_text(struct ww_output *output, const char *text, size_t longest, uint8_t *to)
{
    size_t length = strnlen(text, longest - 1);
    if (text[length])
        ww_count_drop(output, WW_DROP_TEXT);
    memcpy(to, text, length);
    to[length] = 0;
    return length + 1;
}

static inline size_t encode(struct ww_output *output, enum ww_output_event event,
                            const union ww_field_value *values, uint8_t *restrict payload)
{
    const struct ww_output_layout *layout = &output->layouts[event];
    size_t size = layout->size;
    memset(payload, 0, COMMON_SIZE);
    memcpy(payload, &(uint16_t){(uint16_t)(event + 1)}, 2);
    for (size_t i = 0; i < layout->count; i++) {
        uint8_t *to = payload + layout->offsets[i];
        char type = layout->types[i];
        if (type == 'u' || type == 'i') {
            store32(to, (uint32_t)values[i].number);
            if (i + 1 < layout->count) /* padding may follow */
                store32(to + 4, 0);
        } else if (type == 'c') {
            memcpy(to, values[i].text, WW_COMM_SIZE);
        } else if (type == 'l') {
            memcpy(to, &values[i].number, 8);
        } else if (type == 'b') {
            memcpy(payload + size, values[i].bytes->data, values[i].bytes->size);
            store32(to, (uint32_t)(values[i].bytes->size << 16 | size));
            size += values[i].bytes->size;
        } else {
            size_t text_size = encode_text(
                output, values[i].text ? values[i].text : "",
                event == WW_OUT_STACK ? WW_LONGEST_STACK_TEXT : WW_LONGEST_TEXT, payload + size);
            store32(to, (uint32_t)(text_size << 16 | size));
            size += text_size;
        }
    }
    return size;
}

size_t ww_output_encode(struct ww_output *output, enum ww_output_event event,
                        const union ww_field_value *values, uint8_t *payload)
{
    return encode(output, event, values, payload);
}

/* Writes all that precedes the payload, and returns the payload's place. */
static inline uint8_t *begin_sample(struct ww_output *output, enum ww_output_event event,
                                    const struct ww_origin *origin, struct ww_call_chain chain)
{
    uint64_t *to = (uint64_t *)room_for(output, WW_LARGEST_PAYLOAD + 8 * LONGEST_CHAIN + 128) + 1;
    bool has_chain = output->layouts[event].has_chain;
    *to++ = FIRST_ID + event;
    if (has_chain)
        *to++ = chain.count > 1 ? chain.words[1] : 0;
    store32(to, (uint32_t)origin->pid);
    store32((uint32_t *)to++ + 1, (uint32_t)origin->tid);
    *to++ = origin->time;
    *to = 0;
    store32(to++, origin->cpu);
    if (has_chain) {
        size_t count = *to++ = WW_MIN(chain.count, LONGEST_CHAIN);
        if (count)
            memcpy(to, chain.words, 8 * count);
        to += count;
    }
    return (uint8_t *)to + 4;
}

static inline void end_sample(struct ww_output *output, const struct ww_origin *origin,
                              uint8_t *payload, size_t size)
{
    uint8_t *start = (uint8_t *)output->span + output->used;
    memset(payload + size, 0, 8);
    size += -(size + 4) % 8;
    store32(payload - 4, (uint32_t)size);
    payload[FLAGS_AT] = origin->flags;
    memcpy(payload + TID_AT, &origin->tid, 4);
    struct perf_event_header header = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
                                       (uint16_t)(payload + size - start)};
    memcpy(start, &header, sizeof header);
    output->used += header.size;
}

void ww_output_encoded(struct ww_output *output, enum ww_output_event event,
                       const struct ww_origin *origin, const uint8_t *payload, size_t size)
{
    uint8_t *to = begin_sample(output, event, origin, (struct ww_call_chain){0});
    end_sample(output, origin, memcpy(to, payload, size), size);
}

void ww_output_chained(struct ww_output *output, enum ww_output_event event,
                       const struct ww_origin *origin, struct ww_call_chain chain,
                       const union ww_field_value *values)
{
    uint8_t *payload = begin_sample(output, event, origin, chain);
    end_sample(output, origin, payload, encode(output, event, values, payload));
}

void ww_output_drops(struct ww_output *output, int64_t time, bool with_zeros)
{
    for (unsigned drop = 0; drop < WW_DROP_COUNT; drop++) {
        if (output->dropped[drop] || with_zeros)
            ww_output_event(
                output, WW_OUT_DROPPED, &(struct ww_origin){(uint64_t)time, 0, 0, 0, 0},
                WW_VALUES(WW_TEXT(ww_drop_key(drop)), {(int64_t)output->dropped[drop]}));
        output->dropped[drop] = 0;
    }
}

static void add_record(struct ww_output *output, uint32_t type, const struct ww_origin *origin,
                       const void *body, size_t size)
{
    struct ww_record_trailer trailer = {
        (uint32_t)origin->pid, (uint32_t)origin->tid, origin->time, origin->cpu, 0, FIRST_ID};
    struct perf_event_header header = {type, 0, (uint16_t)(sizeof header + size + sizeof trailer)};
    uint8_t *to = room_for(output, header.size);
    memcpy(to, &header, sizeof header);
    memcpy(to + sizeof header, body, size);
    memcpy(to + sizeof header + size, &trailer, sizeof trailer);
    output->used += header.size;
}

void ww_output_name(struct ww_output *output, const struct ww_origin *origin, int32_t pid,
                    int32_t tid, const char *name)
{
    struct {
        int32_t pid, tid;
        char name[WW_COMM_SIZE];
    } body = {pid, tid, ""};
    memcpy(body.name, name, WW_COMM_SIZE - 1);
    add_record(output, PERF_RECORD_COMM, origin, &body, sizeof body);
}

void ww_output_loss(struct ww_output *output, const struct ww_origin *origin, uint64_t count)
{
    add_record(output, PERF_RECORD_LOST, origin, (uint64_t[]){FIRST_ID, count}, 16);
}
