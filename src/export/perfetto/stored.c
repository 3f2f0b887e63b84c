/* Writes what Perfetto has no message for: stacks, objects, cgroups, and events that use them. */
#include "export/perfetto/writer.h"
#include "read/perfetto/stored_event.h"

struct definition {
    enum ww_definition kind;
    uint32_t id;
    ww_name texts[3];
    uint64_t numbers[2];
};

static void write_definition(struct ww_exporter *writer, struct definition definition)
{
    char packet[WW_PROTO_ROOM];
    char *extension = ww_proto_open(packet, WW_EXTENSION_FIELD);
    char *body = ww_proto_open(extension, WW_EXTENSION_DEFINITION);
    char *to = ww_proto_number(ww_proto_number(body, WW_DEFINITION_KIND, definition.kind),
                               WW_DEFINITION_ID, definition.id);
    for (unsigned i = 0; i < WW_LENGTH(definition.texts); i++)
        to = ww_proto_text(to, WW_DEFINITION_TEXTS + i,
                           ww_trace_text(writer->trace, definition.texts[i]));
    for (unsigned i = 0; i < WW_LENGTH(definition.numbers); i++)
        to = ww_proto_number(to, WW_DEFINITION_NUMBERS + i, (int64_t)definition.numbers[i]);
    ww_export_packet(writer, packet, ww_proto_close(extension, ww_proto_close(body, to)));
}

uint32_t ww_export_define(struct ww_exporter *writer, enum ww_definition kind, uint32_t id)
{
    const struct ww_tables *tables = &writer->trace->tables;
    struct definition definition = {.kind = kind, .id = id};
    if (!id || ww_map_get(&writer->defined, (uint64_t)id << 3 | kind))
        return id;
    if (!ww_map_put(&writer->defined, (uint64_t)id << 3 | kind, 1))
        ww_trace_fail(writer->trace, ww_error_no_memory());
    for (size_t level = 0; kind == WW_DEFINES_STACK && level < ww_stack_depth(&tables->stacks, id);
         level++) {
        const struct ww_frame *frame = ww_stack_frame(&tables->stacks, id, level);
        write_definition(writer, (struct definition){WW_DEFINES_FRAME,
                                                     0,
                                                     {frame->function, frame->module, frame->file},
                                                     {frame->line, frame->flags}});
    }
    if (kind == WW_DEFINES_OBJECT) {
        const struct ww_object *object = ww_object_at(&tables->objects, id);
        definition =
            (struct definition){kind,
                                id,
                                {object->name, object->local, object->remote},
                                {object->identity, (uint64_t)object->network << 32 |
                                                       (uint64_t)object->side << 8 | object->kind}};
    } else if (kind == WW_DEFINES_CGROUP) {
        const struct ww_cgroup *cgroup = ww_cgroup_at(&tables->objects, id);
        const struct ww_container *container = ww_container_of(&tables->objects, id);
        definition = (struct definition){kind,
                                         id,
                                         {cgroup->path, container ? container->host_name : 0},
                                         {(uint64_t)cgroup->quota_ns, (uint64_t)cgroup->period_ns}};
    }
    write_definition(writer, definition);
    return id;
}

void ww_export_store(struct ww_exporter *writer, const struct ww_event *event,
                     const struct ww_thread *actor, unsigned lane)
{
    size_t index = 0;
    while (index < WW_LENGTH(ww_stored_kinds) && ww_stored_kinds[index].kind != event->kind)
        index++;
    if (index == WW_LENGTH(ww_stored_kinds))
        return;
    const struct ww_stored_member *members = ww_stored_kinds[index].members;
    struct ww_draft draft;
    if (!ww_draft_begin(writer, &draft, lane, event->time, ww_export_id(writer, actor, lane),
                        (enum ww_ftrace_field)WW_STORED_EVENT_FIELD))
        return;
    /* With a CPU, an actor is evidence of who is on it. */
    bool on_lane = event->cpu == lane && actor == writer->lanes[lane].thread;
    ww_draft_number(&draft, WW_STORED_CODE, (int64_t)index + 1);
    ww_draft_number(&draft, WW_STORED_TID, actor && !on_lane ? actor->tid + 1 : 0);
    ww_draft_number(&draft, WW_STORED_CPU, on_lane);
    ww_draft_number(&draft, WW_STORED_FLAGS, event->flags);
    ww_draft_number(&draft, WW_STORED_STACK,
                    ww_export_define(writer, WW_DEFINES_STACK, event->stack));
    for (unsigned i = 0; i < WW_STORED_MEMBERS && members[i].size; i++) {
        uint64_t value = ww_member_get(event, members[i]);
        if (members[i].type >= WW_MEMBER_STACK)
            ww_export_define(writer, (enum ww_definition)members[i].type, (uint32_t)value);
        if (members[i].type == WW_MEMBER_NAME)
            ww_draft_text(&draft, WW_STORED_FIRST_MEMBER + i,
                          ww_trace_text(writer->trace, (ww_name)value));
        else if (value)
            ww_draft_number(&draft, WW_STORED_FIRST_MEMBER + i, (int64_t)value);
    }
    ww_draft_end(writer, &draft, WW_NONE);
}

void ww_export_state(struct ww_exporter *writer, const struct ww_thread *thread,
                     enum ww_state state, int64_t time, unsigned lane)
{
    struct ww_event event = ww_event_at(WW_EVENT_STATE, time, WW_NO_CPU);
    event.site.state = (uint8_t)state;
    ww_export_store(writer, &event, thread, lane);
}

void ww_export_site(struct ww_exporter *writer, const struct ww_thread *thread,
                    const struct ww_wait_site *site, int64_t time, unsigned lane)
{
    struct ww_event event = ww_event_at(WW_EVENT_WAIT_SITE, time, WW_NO_CPU);
    const struct ww_thread *holder =
        site->holder ? writer->trace->tasks->threads.items[site->holder] : NULL;
    /* The switch itself carries one of the first three flags. */
    if (!(site->call | site->object | site->holder) && site->flags <= WW_WAIT_FOR_TIMER &&
        site->flags != 3)
        return;
    ww_export_id(writer, holder, lane);
    event.site.holder = holder ? (int32_t)holder->tid : 0;
    event.site.call = site->call;
    event.site.object = site->object;
    event.site.stack_pointer = site->stack_pointer;
    event.site.flags = site->flags;
    ww_export_store(writer, &event, thread, lane);
}

void ww_export_details(struct ww_exporter *writer, const struct ww_thread *thread, unsigned lane)
{
    const struct ww_thread *final = ww_trace_final(writer->trace, thread);
    const struct ww_process *process = final->process;
    struct ww_event event = ww_event_at(WW_EVENT_PLACEMENT, ww_trace_now(writer->trace), WW_NO_CPU);
    event.placement.tid = thread->tid;
    event.placement.cgroup = final->cgroup;
    event.placement.in_kernel = final->in_kernel;
    if (final->cgroup || final->in_kernel)
        ww_export_store(writer, &event, NULL, lane);
    if (!process || process->leader != final || !(process->command || process->parent))
        return;
    ww_event_reset(&event, WW_EVENT_PROCESS_DETAILS, event.time, WW_NO_CPU);
    event.process.pid = process->pid;
    event.process.parent_pid = process->parent ? process->parent->pid : 0;
    event.process.command = process->command;
    ww_export_store(writer, &event, NULL, lane);
}
