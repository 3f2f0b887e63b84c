#include "report/view/waterfall.h"

#include "explain/role/owners.h"

#include <inttypes.h>

enum { MOST_TIERS = 40, MOST_MEMBERS = 100000, MOST_CODES = 4 };

/* How a link of the account lies to the request's cause. */
struct bearing {
    uint32_t shared; /* the number of links that its chain has in common with the cause's */
    uint32_t queued; /* the request that was queued at the first such link on its way, or 0 */
};

struct writer {
    const struct ww_waterfall *waterfall;
    struct ww_out *out;
    struct ww_explainer *explainer;
    const struct ww_request_finding *found;
    struct bearing *bearings; /* by link */
    const char *comma;        /* before the next number or object of the list in hand */
};

static void keep_part(void *context, const struct ww_charge *part, struct ww_window window)
{
    struct ww_waterfall *waterfall = context;
    waterfall->failed |=
        !WW_VEC_PUSH(&waterfall->parts, (struct ww_waterfall_part){window, part->link, part->id});
}

/* Adds the request to the tier with that key, which is made like `tier` if it is new. */
static void add_member(struct ww_waterfall *waterfall, uint64_t key, struct ww_tier tier,
                       struct ww_request request)
{
    uint64_t number = ww_map_get(&waterfall->tier_numbers, key);
    if (waterfall->members.count == MOST_MEMBERS ||
        (!number && waterfall->tiers.count == MOST_TIERS)) {
        waterfall->calls_left_out++;
        return;
    }
    if ((!number &&
         !(WW_VEC_PUSH(&waterfall->tiers, tier) &&
           ww_map_put(&waterfall->tier_numbers, key, number = waterfall->tiers.count))) ||
        !WW_VEC_PUSH(&waterfall->members, (struct ww_tier_member){request, (uint32_t)number - 1})) {
        waterfall->failed = true;
        return;
    }
    struct ww_tier *found = &waterfall->tiers.items[number - 1];
    if (!found->count++ ||
        ww_window_length(request.extent) > ww_window_length(found->longest.extent))
        found->longest = request;
    found->ns += ww_window_length(request.extent);
}

static void add_call(struct ww_waterfall *waterfall, uint32_t parent, uint32_t number)
{
    struct ww_waits *waits = &waterfall->why->explainer.waits;
    const struct ww_turn *call = ww_timeline_turn(waits->timeline, number);
    const struct ww_connection *connection = ww_turn_connection(waits->timeline, call);
    struct ww_request request = {number, call->writer, {call->start, call->end}, 0, false};
    struct ww_tier tier = {.parent = parent, .depth = waterfall->tiers.items[parent].depth + 1};
    uint64_t key = ww_hash_add(call->label,
                               connection->port ? connection->port : ~(uint64_t)connection->object);
    tier.is_served = ww_request_of_turn(waits, call->peer, &request);
    if (tier.is_served) {
        struct ww_endpoint endpoint = ww_endpoint_of(waits->timeline, &request);
        key = ww_endpoint_key(&endpoint);
    }
    add_member(waterfall, ww_hash_add(key, parent), tier, request);
}

struct ww_error *ww_waterfall_find(struct ww_waterfall *waterfall)
{
    struct ww_explainer *explainer = &waterfall->why->explainer;
    explainer->account.on_part = keep_part;
    explainer->account.context = waterfall;
    struct ww_error *error = ww_why_attribute_request(waterfall->why);
    explainer->account.on_part = NULL;
    WW_TRY(error);
    add_member(waterfall, 1, (struct ww_tier){.is_served = true}, waterfall->why->request.first);
    for (size_t i = 0; i < waterfall->members.count; i++) {
        struct ww_tier_member member = waterfall->members.items[i];
        if (!waterfall->tiers.items[member.tier].is_served)
            continue;
        for (uint32_t call = member.request.number;
             (call = ww_owner_of(&explainer->waits, call).earlier);)
            add_call(waterfall, member.tier, call);
    }
    return waterfall->failed ? ww_error_no_memory() : NULL;
}

static void begin_list(struct writer *writer, const char *key)
{
    ww_out_printf(writer->out, ",\"%s\":[", key);
    writer->comma = "";
}

/* Returns its length. */
static int64_t write_box(struct writer *writer, struct ww_window box)
{
    if (box.end <= box.start)
        return 0;
    ww_out_printf(writer->out, "%s%" PRId64 ",%" PRId64, writer->comma,
                  box.start - writer->waterfall->origin, box.end - writer->waterfall->origin);
    writer->comma = ",";
    return ww_window_length(box);
}

/* The wait that has the thread's longest interval in the window. If it ran then, the window. */
static struct ww_window main_wait_in(struct ww_waits *waits, uint32_t thread,
                                     struct ww_window window)
{
    const struct ww_thread_track *track = ww_track_of(waits->timeline, thread);
    struct ww_index_range range = ww_track_range(track, window);
    struct ww_window longest = {window.start, window.start};
    struct ww_wait wait;
    for (size_t i = range.first; i < range.after; i++) {
        struct ww_window part = ww_track_within(track, i, window);
        longest = ww_window_length(part) > ww_window_length(longest) ? part : longest;
    }
    return thread && ww_wait_around(waits, thread, longest.start, &wait) ? ww_wait_window(&wait)
                                                                         : window;
}

/* Leaves the object open. */
static void begin_step(struct writer *writer, const char *text, int64_t ns, uint32_t thread,
                       struct ww_window window)
{
    struct ww_window wait = main_wait_in(&writer->explainer->waits, thread, window);
    ww_out_printf(writer->out, "%s{\"text\":", writer->comma);
    ww_out_json_string(writer->out, text);
    ww_out_printf(
        writer->out, ",\"ns\":%" PRId64 ",\"thread\":%u,\"start\":%" PRId64 ",\"end\":%" PRId64, ns,
        thread, wait.start - writer->waterfall->origin, wait.end - writer->waterfall->origin);
}

static void end_step(struct writer *writer)
{
    ww_out_char(writer->out, '}');
    writer->comma = ",";
}

static struct ww_sentence say_tier(const struct ww_timeline *timeline, const struct ww_tier *tier)
{
    if (tier->is_served) {
        struct ww_endpoint endpoint = ww_endpoint_of(timeline, &tier->longest);
        return ww_say_endpoint(timeline, &endpoint);
    }
    const struct ww_turn *call = ww_timeline_turn(timeline, tier->longest.number);
    struct ww_sentence name = {0};
    ww_sentence_add(&name, "call to %s%s%s",
                    ww_say_object(timeline, ww_turn_connection(timeline, call)->object).text,
                    call->label ? " " : "", ww_say_label(timeline, call->label).text);
    return name;
}

/* A request is queued until it is read, and later while its threads work for others. */
static int64_t write_queueing(struct writer *writer, const struct ww_request *request,
                              bool is_longest)
{
    const struct ww_waterfall *waterfall = writer->waterfall;
    int64_t read_at = WW_MIN(request->extent.start + request->queued_ns, request->extent.end);
    int64_t ns = write_box(writer, (struct ww_window){request->extent.start, read_at});
    for (size_t i = 0; is_longest && i < waterfall->parts.count; i++) {
        const struct ww_waterfall_part *part = &waterfall->parts.items[i];
        if (writer->bearings[part->link].queued == request->number)
            ns += write_box(writer,
                            (struct ww_window){WW_MAX(part->window.start, read_at),
                                               WW_MIN(part->window.end, request->extent.end)});
    }
    return ns;
}

static void write_tier(struct writer *writer, uint32_t index)
{
    const struct ww_waterfall *waterfall = writer->waterfall;
    const struct ww_tier_member *members = waterfall->members.items;
    const struct ww_tier *tier = &waterfall->tiers.items[index];
    int64_t queued_ns = 0;
    begin_step(writer, say_tier(&writer->explainer->timeline, tier).text, tier->ns,
               tier->longest.thread, tier->longest.extent);
    begin_list(writer, "boxes");
    for (size_t i = 0; i < waterfall->members.count; i++)
        if (members[i].tier == index)
            write_box(writer, members[i].request.extent);
    ww_out_char(writer->out, ']');
    begin_list(writer, "queuedBoxes");
    for (size_t i = 0; i < waterfall->members.count; i++)
        if (members[i].tier == index)
            queued_ns += write_queueing(writer, &members[i].request,
                                        members[i].request.number == tier->longest.number);
    ww_out_printf(writer->out, "],\"parent\":%d,\"count\":%u", index ? (int)tier->parent : WW_NONE,
                  tier->count);
    if (tier->is_served)
        ww_out_printf(writer->out, ",\"queued\":%" PRId64,
                      index ? queued_ns : ww_why_queued_ns(writer->found));
    end_step(writer);
}

/* The boxes of a link on the cause's chain, or without one, of the cause itself. */
static void write_cause_boxes(struct writer *writer, const struct ww_link *link)
{
    const struct ww_waterfall *waterfall = writer->waterfall;
    struct ww_window box = {0};
    begin_list(writer, "boxes");
    for (size_t i = 0; i < waterfall->parts.count; i++) {
        const struct ww_waterfall_part *part = &waterfall->parts.items[i];
        if (link ? writer->bearings[part->link].shared < link->length
                 : part->charge != writer->found->finding.main->id)
            continue;
        if (part->window.end != box.start) {
            write_box(writer, box);
            box.end = part->window.end;
        }
        box.start = part->window.start;
    }
    write_box(writer, box);
    ww_out_char(writer->out, ']');
    end_step(writer);
}

/* The lines of the text's tree that lead to the cause, from where that leaves the tiers. */
static void write_causes(struct writer *writer, const uint32_t *chain, size_t length)
{
    const struct ww_account *account = &writer->explainer->account;
    const struct ww_timeline *timeline = &writer->explainer->timeline;
    const struct ww_charge *main = writer->found->finding.main;
    bool is_in_tiers = true;
    for (size_t i = 1; i < length; i++) {
        const struct ww_link *link = &account->links.items[chain[i]];
        is_in_tiers &= link->is_handover || (link->wait.turn && !link->queue);
        if (is_in_tiers || link->is_handover)
            continue;
        struct ww_words name = ww_say_thread_fully(timeline, link->thread, link->wait.start);
        begin_step(writer, ww_say_link(account, link, name.text).text, link->ns,
                   link->queue ? link->thread : link->wait.thread, ww_wait_window(&link->wait));
        write_cause_boxes(writer, link);
    }
    struct ww_sentence cause = ww_say_charge(account, main);
    ww_sentence_add(&cause, "%s", main->inferred ? " (inferred)" : "");
    begin_step(writer, cause.text, main->ns, ww_charge_thread(account, main),
               (struct ww_window){main->longest_start, main->longest_start + main->longest});
    write_cause_boxes(writer, NULL);
}

void ww_write_frame(struct ww_out *out, const struct ww_names *names, const struct ww_frame *frame)
{
    ww_out_text(out, "{\"function\":");
    ww_out_json_string(out, ww_names_text(names, frame->function));
    ww_out_text(out, ",\"file\":");
    ww_out_json_string(out, ww_names_text(names, frame->file));
    ww_out_printf(out, ",\"line\":%u}", frame->line);
}

struct codes {
    ww_name functions[MOST_CODES];
    size_t count;
};

/* Writes the frame of `function`, or without one, of the program's own function that waited. */
static void write_code(struct writer *writer, struct codes *codes, ww_stack stack, ww_name function)
{
    const struct ww_tables *tables = writer->explainer->timeline.tables;
    function = function ? function : ww_read_stack(&writer->explainer->waits.stacks, stack).code;
    for (size_t i = 0; i < codes->count; i++)
        if (codes->functions[i] == function)
            return;
    for (size_t level = 0;
         function && codes->count < MOST_CODES && level < ww_stack_depth(&tables->stacks, stack);
         level++) {
        const struct ww_frame *frame = ww_stack_frame(&tables->stacks, stack, level);
        if (frame->function != function)
            continue;
        ww_out_text(writer->out, codes->count ? "," : "");
        ww_write_frame(writer->out, &tables->names, frame);
        codes->functions[codes->count++] = function;
        return;
    }
}

static ww_stack stack_of_link(const struct ww_explainer *explainer, size_t link)
{
    return ww_wait_detail(&explainer->timeline, &explainer->account.links.items[link].wait)
        ->site.stack;
}

/* The functions that make a repeated call, those on the way to the cause, and then those that
 * waited for anything else. */
static void write_codes(struct writer *writer, const uint32_t *chain, size_t length)
{
    const struct ww_explainer *explainer = writer->explainer;
    const struct ww_request_finding *found = writer->found;
    const struct ww_finding *finding = &found->finding;
    const ww_name repeating[] = {found->repeated_calls ? found->code : 0, found->caller};
    struct codes codes = {0};
    for (size_t i = 0; i < WW_LENGTH(repeating); i++)
        for (size_t link = 1; repeating[i] && link < explainer->account.links.count; link++)
            write_code(writer, &codes, stack_of_link(explainer, link), repeating[i]);
    for (size_t i = 1; i < length; i++)
        write_code(writer, &codes, stack_of_link(explainer, chain[i]), 0);
    write_code(writer, &codes, finding->code.stack, finding->code.function);
    write_code(writer, &codes, finding->by_code.stack, finding->by_code.function);
    for (size_t link = 1; link < explainer->account.links.count; link++)
        write_code(writer, &codes, stack_of_link(explainer, link), 0);
}

static void find_bearings(const struct ww_account *account, uint32_t cause,
                          struct bearing *bearings)
{
    const struct ww_link *links = account->links.items;
    for (; cause; cause = links[cause].parent)
        bearings[cause].shared = links[cause].length;
    for (size_t i = 1; i < account->links.count; i++) {
        struct bearing parent = bearings[links[i].parent];
        bearings[i].shared = WW_MAX(bearings[i].shared, parent.shared);
        bearings[i].queued = parent.queued || !links[i].queue ? parent.queued : links[i].wait.turn;
    }
}

struct ww_error *ww_waterfall_write(const struct ww_waterfall *waterfall)
{
    struct ww_why *why = waterfall->why;
    const struct ww_account *account = &why->explainer.account;
    struct writer writer = {waterfall,
                            why->job->out,
                            &why->explainer,
                            &why->request,
                            calloc(account->links.count, sizeof *writer.bearings),
                            ""};
    if (!writer.bearings)
        return ww_error_no_memory();
    uint32_t chain[WW_LISTED_LINKS];
    size_t length = ww_listed_links(account, why->request.finding.main->link, chain);
    find_bearings(account, why->request.finding.main->link, writer.bearings);
    ww_out_printf(writer.out, ",\"waterfall\":{\"callsLeftOut\":%zu", waterfall->calls_left_out);
    begin_list(&writer, "tiers");
    for (uint32_t i = 0; i < waterfall->tiers.count; i++)
        write_tier(&writer, i);
    ww_out_char(writer.out, ']');
    begin_list(&writer, "causes");
    if (!why->request.repeated_calls) /* else their number is the cause, which the tiers show */
        write_causes(&writer, chain, length);
    ww_out_char(writer.out, ']');
    begin_list(&writer, "code");
    write_codes(&writer, chain, length);
    ww_out_text(writer.out, "]}");
    free(writer.bearings);
    return NULL;
}

void ww_waterfall_deinit(struct ww_waterfall *waterfall)
{
    free(waterfall->parts.items);
    free(waterfall->tiers.items);
    free(waterfall->members.items);
    ww_map_deinit(&waterfall->tier_numbers);
}
