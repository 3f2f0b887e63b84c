/* Saves what a runtime reads of a process, and names its frames again from that alone.
 *
 *     live_frames save PID > FILE    for the threads that wait; needs the right to read its memory
 *     live_frames replay FILE [SEED] prints each thread's frames. A seed damages the memory
 *
 * The file is text, with lines of these kinds and numbers in hexadecimal:
 *
 *     runtime NAME                   variable NAME ADDRESS          memory ADDRESS BYTES
 *     step PC SP FP IS_RETURN        thread TID SP STACK_BYTES      which ends the steps before it
 */
#include "live/proc/proc.h"
#include "live/proc/waits.h"
#include "live/runtime/runtimes.h"
#include "symbol/live_process.h"

#include <glob.h>
#include <inttypes.h>

enum { BLOCK = 64, MOST_STEPS = 1024 };

static struct ww_map blocks;    /* by address: 1 while saving, and else its bytes */
static struct ww_map variables; /* by the hash of a name */

static void print_bytes(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        printf("%02x", bytes[i]);
    printf("\n");
}

static bool read_and_save(const struct ww_target *target, uint64_t address, void *to, size_t size)
{
    if (!address || ww_read_live_memory(target->pid, address, to, size) != size)
        return false;
    for (uint64_t at = address / BLOCK * BLOCK; at < address + size; at += BLOCK) {
        uint8_t bytes[BLOCK];
        if (ww_map_get(&blocks, at) || ww_read_live_memory(target->pid, at, bytes, BLOCK) != BLOCK)
            continue;
        ww_map_put(&blocks, at, 1);
        printf("memory %" PRIx64 " ", at);
        print_bytes(bytes, BLOCK);
    }
    return true;
}

static void save_variable(const char *name, uint64_t address)
{
    printf("variable %s %" PRIx64 "\n", name, address);
}

static void save_step(const struct ww_runtime_step *step)
{
    const struct ww_guided_step *at = step->registers;
    printf("step %" PRIx64 " %" PRIx64 " %" PRIx64 " %d\n", at->pc, at->sp, at->fp, at->is_return);
}

static int save(int32_t pid)
{
    static const struct ww_runtime_spy spy = {read_and_save, save_variable, save_step};
    static struct ww_mixed_stack named;
    static uint8_t bytes[WW_PROBE_LONGEST_COPY];
    static struct ww_names names;
    static struct ww_spaces spaces = {.names = &names};
    static struct ww_runtimes runtimes = {&spaces, .spy = &spy};
    static struct ww_wait_reader reader;
    static glob_t found;
    char pattern[64];
    ww_wait_reader_init(&reader, ww_proc_file(AT_FDCWD, "/proc"), &spaces);
    ww_spaces_load_process(&spaces, pid);
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*", pid);
    for (size_t i = glob(pattern, 0, NULL, &found) ? SIZE_MAX : 0; i < found.gl_pathc; i++) {
        int32_t tid = (int32_t)strtol(strrchr(found.gl_pathv[i], '/') + 1, NULL, 10);
        struct ww_live_wait wait;
        ww_read_live_wait(&reader, pid, tid, &wait);
        struct ww_user_stack stack = {
            .bytes = bytes,
            .size = ww_read_live_memory(tid, wait.stack_pointer, bytes, sizeof bytes)};
        ww_set_wait_registers(&stack, &wait);
        ww_name_user_stack(&runtimes,
                           &(struct ww_stack_sighting){
                               pid, INT64_MAX, 0, {tid, 0, wait.stack_pointer}, .stack = &stack},
                           &named);
        const struct ww_attached_runtime *attached = ww_runtime_of(&runtimes, pid);
        printf("thread %x %" PRIx64 " ", tid, wait.stack_pointer);
        print_bytes(bytes, attached && attached->runtime->step ? named.native.needed : 0);
    }
    for (size_t i = 0; i < runtimes.notes.messages.count; i++)
        fprintf(stderr, "%s\n", runtimes.notes.messages.items[i]);
    const struct ww_attached_runtime *attached = ww_runtime_of(&runtimes, pid);
    if (attached)
        printf("runtime %s\n", attached->runtime->name);
    return !attached;
}

static bool read_saved(const struct ww_target *target, uint64_t address, void *to, size_t size)
{
    (void)target;
    for (size_t i = 0; i < size; i++) {
        const uint8_t *block =
            (uint8_t *)(uintptr_t)ww_map_get(&blocks, (address + i) / BLOCK * BLOCK);
        if (!block)
            return false;
        ((uint8_t *)to)[i] = block[(address + i) % BLOCK];
    }
    return true;
}

static uint64_t find_saved_variable(const struct ww_target *target, const char *name)
{
    (void)target;
    return ww_map_get(&variables, ww_hash_text(name));
}

/* Decodes in place, and returns the number of bytes. */
static size_t decode(char *text)
{
    size_t size = 0;
    for (; text[2 * size] && text[2 * size + 1]; size++)
        text[size] = (char)strtoul((char[]){text[2 * size], text[2 * size + 1], 0}, NULL, 16);
    return size;
}

static uint64_t take_number(char **at)
{
    uint64_t number = strtoull(*at, at, 16);
    *at += **at == ' ';
    return number;
}

static void print_frame(const struct ww_names *names, const struct ww_frame *frame)
{
    if (frame->function)
        printf("%s\t%s\t%u\t%s\n", ww_names_text(names, frame->function),
               frame->file ? ww_names_text(names, frame->file) : "", frame->line,
               frame->flags & WW_FRAME_LIBRARY ? "library" : "own");
}

static void replay_thread(const struct ww_runtime *runtime,
                          const struct ww_attached_runtime *attached, char *line,
                          struct ww_guided_step *steps, size_t step_count)
{
    struct ww_target_thread thread = {.inner_tid = (int32_t)take_number(&line)};
    struct ww_user_stack stack = {.architecture = (int)WW_NATIVE_MACHINE};
    stack.registers[WW_NATIVE_SP] = thread.stack_pointer = take_number(&line);
    stack.size = decode(line);
    stack.bytes = (uint8_t *)line;
    printf("thread %d\n", thread.inner_tid);
    for (size_t i = 0; i < step_count; i++) {
        struct ww_runtime_step step = {&stack, .registers = &steps[i]};
        for (size_t j = runtime->step(attached->state, &step) ? 0 : SIZE_MAX; j < step.count; j++)
            print_frame(attached->target.names, &step.frames[j]);
    }
    struct ww_frame_chain chain = {0};
    struct ww_chain_frame raw[WW_CHAIN_FRAMES];
    size_t depth = runtime->find_chain && runtime->find_chain(attached->state, &thread, &chain)
                       ? ww_read_chain(&attached->target, &chain, raw)
                       : 0;
    for (size_t level = 0; level < depth; level++) {
        struct ww_frame frame = {0};
        if (runtime->name_frame(attached->state, &raw[level], level, &frame) == WW_NOT_NAMEABLE)
            printf("(unknown)\t\t0\tlibrary\n");
        else
            print_frame(attached->target.names, &frame);
    }
}

static char *after(char *line, const char *word)
{
    return strncmp(line, word, strlen(word)) == 0 ? line + strlen(word) : NULL;
}

static void load_line(char *line, uint64_t *seed, struct ww_attached_runtime *attached)
{
    enum { DAMAGED_SHARE = 40 }; /* one block in this many */
    char *rest;
    if ((rest = after(line, "memory "))) {
        uint64_t address = take_number(&rest);
        decode(rest);
        if (*seed && (*seed = ww_hash_add(*seed, 1) | 1) / 2 % DAMAGED_SHARE == 0)
            rest[(*seed >> 16) % BLOCK] = (char)(*seed >> 32);
        ww_map_put(&blocks, address, (uintptr_t)rest);
    } else if ((rest = after(line, "variable "))) {
        size_t size = strcspn(rest, " ");
        ww_map_put(&variables, ww_hash_bytes(rest, size), strtoull(rest + size, NULL, 16));
    } else if ((rest = after(line, "runtime "))) {
        for (const struct ww_runtime *const *runtime = ww_all_runtimes; *runtime; runtime++)
            attached->runtime = strcmp((*runtime)->name, rest) ? attached->runtime : *runtime;
    }
}

static int replay(const char *path, uint64_t seed)
{
    static struct ww_names names;
    static struct ww_attached_runtime attached = {
        .target = {&names, 0, read_saved, .variable = find_saved_variable}};
    static struct ww_guided_step steps[MOST_STEPS];
    static WW_VEC(char *) lines;
    static char *text;
    FILE *file = fopen(path, "r");
    if (!file)
        return 2;
    ssize_t size = getdelim(&text, &(size_t){0}, 0, file);
    fclose(file);
    for (char *at = size > 0 ? text : NULL, *line; (line = strsep(&at, "\n"));)
        if (WW_VEC_PUSH(&lines, line))
            load_line(line, &seed, &attached);
    const char *problem = NULL;
    const struct ww_runtime *runtime = attached.runtime;
    if (!runtime || !(attached.state = runtime->attach(&attached.target, &problem))) {
        printf("no frames: %s\n", problem ? problem : "too early");
        return 0;
    }
    for (size_t i = 0, count = 0; i < lines.count; i++) {
        char *rest = after(lines.items[i], "step ");
        if (rest && count < MOST_STEPS) {
            steps[count].pc = take_number(&rest);
            steps[count].sp = take_number(&rest);
            steps[count].fp = take_number(&rest);
            steps[count++].is_return = take_number(&rest);
        } else if ((rest = after(lines.items[i], "thread "))) {
            replay_thread(runtime, &attached, rest, steps, count);
            count = 0;
        }
    }
    runtime->detach(attached.state);
    return 0;
}

int main(int count, char **words)
{
    if (count == 3 && strcmp(words[1], "save") == 0)
        return save((int32_t)strtol(words[2], NULL, 10));
    if (count >= 3 && strcmp(words[1], "replay") == 0)
        return replay(words[2], count > 3 ? strtoull(words[3], NULL, 10) : 0);
    return 2;
}
