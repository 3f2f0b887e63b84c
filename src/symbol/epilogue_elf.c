#include "symbol/epilogue.h"

enum { LONGEST_INSTRUCTION = 16, RSP = 4, RBP = 5, LARGEST_FRAME = 1 << 20 };

/* What follows each opcode: m is an operand, b a byte, z four bytes, B and Z an operand and those,
 * and . nothing. A path ends at x, and p is a prefix. The second table is for those after 0F. */
static const char forms[2][257] = {
    "mmmmbzxxmmmmbzxxmmmmbzxxmmmmbzxxmmmmbzpxmmmmbzpxmmmmbzpxmmmmbzpx"
    "pppppppppppppppp................xxxmppppzZbBxxxxbbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmxmxx..........x.xx..xxxx....bz......bbbbbbbbzzzzzzzz"
    "BBx.xxBZxxxxxxxxmmmmxxxxmmmmmmmmxxxbxxxxzzxbxxxxpxppx.mm..xx..mm",
    "xxxxx.xxxxxxxmxxmmmmmmmmmmmmmmmmxxxxxxxxmmmmmmmmx.xxxxxxxxxxxxxx"
    "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm.xxxxmmmm"
    "zzzzzzzzzzzzzzzzmmmmmmmmmmmmmmmmxx.mBmxxxxxmBmmmmmxmxxmmmxBmmmmm"
    "mmBmBBBm........mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmx"};

struct instruction {
    unsigned opcode; /* 256 more after 0F */
    size_t size;
    int reg, rm; /* the registers that its operand names, or -1 */
    int extension, opcode_register;
    int32_t immediate;
};

static size_t decode_operand(const uint8_t *code, unsigned rex, struct instruction *instruction)
{
    unsigned mode = code[0] >> 6;
    bool has_index = mode != 3 && (code[0] & 7) == 4;
    unsigned base = code[has_index] & 7;
    instruction->extension = code[0] >> 3 & 7;
    instruction->reg = instruction->extension + (rex & 4 ? 8 : 0);
    instruction->rm = mode == 3 ? (int)base + (rex & 1 ? 8 : 0) : -1;
    return 1U + has_index + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

static bool decode(const uint8_t code[2 * LONGEST_INSTRUCTION], struct instruction *instruction)
{
    size_t at = 0;
    unsigned rex = 0;
    bool is_short = false;
    for (; at < LONGEST_INSTRUCTION && forms[0][code[at]] == 'p'; at++) {
        rex = code[at] >> 4 == 4 ? code[at] : 0;
        is_short |= code[at] == 0x66;
    }
    bool is_escaped = code[at] == 0x0f;
    unsigned low = code[at += is_escaped];
    unsigned opcode = low + 256U * is_escaped;
    char form = forms[is_escaped][low];
    *instruction = (struct instruction){opcode, .reg = -1, .rm = -1,
                                        .opcode_register = (int)(low & 7) + (rex & 1 ? 8 : 0)};
    at++;
    if (strchr("mBZ", form))
        at += decode_operand(code + at, rex, instruction);
    if (opcode >> 1 == 0xf6 >> 1 && instruction->extension < 2) /* test */
        form = opcode & 1 ? 'Z' : 'B';
    size_t size = strchr("bB", form)                    ? 1
                  : !strchr("zZ", form)                 ? 0
                  : opcode >> 3 == 0xb8 >> 3 && rex & 8 ? 8
                  : is_short && !(rex & 8)              ? 2
                                                        : 4;
    instruction->immediate = size == 1 ? (int8_t)code[at] : (int32_t)ww_load32(code + at, false);
    instruction->size = at + size;
    return form != 'x' && form != 'p';
}

struct path {
    uint64_t offset;
    int64_t height, highest; /* of the stack pointer; what is below `highest` is not in the copy */
    unsigned calls_at;       /* a bit for each height, in words modulo 2, at which it made a call */
    bool has_frame;          /* it has pushed the frame pointer first, and set it */
    int64_t popped_at[16];   /* by register: the height after that, 0 if it is kept, or -1 */
};

enum effect { GOES_ON, BRANCHES, CALLS, RETURNS, IS_LOST };

static bool sets_stack_pointer(const struct instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    bool sets_reg = (opcode < 0x38 && (opcode & 7) == 3) || opcode == 0x8b || opcode == 0x8d ||
                    opcode >> 4 == 0x14;
    if (opcode >> 3 == 0x90 >> 3 || opcode >> 3 == 0xb8 >> 3)
        return instruction->opcode_register == RSP;
    if (opcode == 0x87 && instruction->reg == RSP)
        return true;
    return sets_reg ? instruction->reg == RSP
                    : opcode < 256 && opcode & 1 && instruction->rm == RSP;
}

static enum effect run(const struct instruction *instruction, struct path *path)
{
    unsigned opcode = instruction->opcode;
    int extension = instruction->extension;
    path->offset += instruction->size;
    if (opcode >> 3 == 0x50 >> 3 || opcode == 0x68 || opcode == 0x6a ||
        (opcode == 0xff && extension == 6)) { /* push */
        path->height -= 8;
    } else if (opcode >> 3 == 0x58 >> 3) { /* pop */
        path->height += 8;
        path->popped_at[instruction->opcode_register] =
            path->height > path->highest ? path->height : 0;
        if (instruction->opcode_register == RSP)
            return IS_LOST;
    } else if ((opcode | 2) == 0x83 && instruction->rm == RSP &&
               extension % 5 == 0) { /* add, sub */
        path->height += extension ? -(int64_t)instruction->immediate : instruction->immediate;
    } else if (sets_stack_pointer(instruction) || (opcode == 0xff && extension > 2)) {
        return IS_LOST;
    } else if (opcode == 0x89 && instruction->reg == RSP && instruction->rm == RBP) {
        path->has_frame = path->height == -8;
    } else if (opcode == 0x8b) { /* a load may restore it */
        path->popped_at[instruction->reg] = -1;
    } else if (opcode == 0xe9 || opcode == 0xeb) {
        path->offset += (uint64_t)instruction->immediate;
    }
    path->highest = WW_MAX(path->highest, path->height);
    return opcode == 0xe8 || (opcode == 0xff && extension == 2)        ? CALLS
           : opcode >> 4 == 7 || opcode >> 4 == 0x18 || opcode == 0xe3 ? BRANCHES
           : opcode == 0xc3                                            ? RETURNS
                                                                       : GOES_ON;
}

/* The stack is aligned to two words at a call, so the return address is an odd number above. That
 * rejects a path that ran past a call which never returns, into the next function. */
static struct ww_epilogue finish(const struct path *path)
{
    static const int encodings[WW_EPILOGUE_REGISTERS] = {3, 5, 12, 13, 14, 15};
    struct ww_epilogue epilogue = {path->height == path->highest && path->height % 8 == 0 &&
                                       path->height < LARGEST_FRAME &&
                                       !(path->calls_at >> (path->height & 8) / 8 & 1),
                                   .return_at = (uint32_t)path->height};
    for (size_t i = 0; i < WW_EPILOGUE_REGISTERS; i++) {
        int64_t at = path->popped_at[encodings[i]];
        epilogue.saved[i] = !at ? WW_KEPT_REGISTER
                            : at < 0
                                ? WW_LOST_REGISTER
                                : (uint8_t)WW_MIN((path->height - at) / 8 + 1, WW_LOST_REGISTER);
    }
    return epilogue;
}

/* Takes `result` on to the offset `goal`, or without one to a sound return. Paths take turns from
 * one branch or call to the next, so that a short one is found first. */
static bool follow(const struct ww_binary *binary, struct path *result, uint64_t goal)
{
    enum { MOST_PATHS = 64, MOST_INSTRUCTIONS = 2000 };
    struct path paths[MOST_PATHS];
    struct ww_map seen = {0};
    bool is_found = false;
    paths[0] = *result;
    for (size_t first = 0, end = 1; first < end && !is_found;) {
        struct path path = paths[first++ % MOST_PATHS];
        struct instruction instruction = {0};
        enum effect effect = GOES_ON;
        while (effect == GOES_ON && !(goal && path.offset == goal)) {
            uint8_t code[2 * LONGEST_INSTRUCTION] = {0};
            bool is_new = seen.count < MOST_INSTRUCTIONS && !ww_map_get(&seen, path.offset) &&
                          ww_map_put(&seen, path.offset, 1);
            effect = is_new && ww_elf_fill(&binary->file, path.offset, LONGEST_INSTRUCTION) &&
                             ww_elf_read(&binary->file, path.offset, code, LONGEST_INSTRUCTION) &&
                             decode(code, &instruction)
                         ? run(&instruction, &path)
                         : IS_LOST;
        }
        is_found = goal ? effect == GOES_ON : effect == RETURNS && finish(&path).is_found;
        if (is_found)
            *result = path;
        if (effect != CALLS && effect != BRANCHES)
            continue;
        path.calls_at |= (unsigned)(effect == CALLS) << (path.height & 8) / 8;
        paths[end++ % MOST_PATHS] = path;
        path.offset += (uint64_t)instruction.immediate;
        if (effect == BRANCHES && end - first < MOST_PATHS)
            paths[end++ % MOST_PATHS] = path;
    }
    ww_map_deinit(&seen);
    return is_found;
}

int64_t ww_binary_frame_height(struct ww_binary *binary, uint64_t start, uint64_t offset)
{
    enum { BIAS = 2 }; /* a map holds no 0 */
    uint64_t key = ww_hash_add(start, offset);
    uint64_t known = ww_map_get(&binary->frame_heights, key);
    if (known)
        return (int64_t)known - BIAS;
    struct path path = {.offset = start};
    int64_t height =
        follow(binary, &path, offset) && path.has_frame ? WW_MAX(-8 - path.height, -1) : -1;
    ww_map_put(&binary->frame_heights, key, (uint64_t)(height + BIAS));
    return height;
}

struct ww_epilogue ww_binary_epilogue(struct ww_binary *binary, uint64_t offset, bool is_return)
{
    uint64_t key = 2 * offset + is_return;
    uint64_t packed = ww_map_get(&binary->epilogues, key);
    struct ww_epilogue epilogue;
    if (!packed) {
        struct path path = {offset, .calls_at = is_return};
        epilogue = follow(binary, &path, 0) ? finish(&path) : (struct ww_epilogue){0};
        packed = (uint64_t)epilogue.return_at << 32 | 1U << 31 | (uint32_t)epilogue.is_found << 30;
        for (size_t i = 0; i < WW_EPILOGUE_REGISTERS; i++)
            packed |= (uint64_t)(epilogue.saved[i] & 15) << 4 * i;
        ww_map_put(&binary->epilogues, key, packed);
    }
    epilogue = (struct ww_epilogue){packed >> 30 & 1, .return_at = (uint32_t)(packed >> 32)};
    for (size_t i = 0; i < WW_EPILOGUE_REGISTERS; i++)
        epilogue.saved[i] = packed >> 4 * i & 15;
    return epilogue;
}
