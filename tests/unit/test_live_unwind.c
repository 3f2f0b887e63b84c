/* Unwinds and names this very process. */
#define _GNU_SOURCE /* NOLINT: for the registers of ucontext_t */
#include "symbol/live_process.h"
#include "symbol/unwind.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include <cmocka.h>

#define NOT_INLINED __attribute__((noinline))
/* After a call, this keeps it from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("")

static struct ww_names names;
static struct ww_spaces spaces;
static uint8_t copy[64 << 10];
static const uint8_t *stack_end;
static struct ww_user_stack taken;
static struct ww_unwound unwound;
static volatile sig_atomic_t has_sample;
static pthread_mutex_t table_lock;

__attribute__((no_sanitize("address"))) static void take(const ucontext_t *context)
{
#ifdef __x86_64__
    static const int order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    taken = (struct ww_user_stack){.architecture = WW_X86_64, .valid = (1 << 17) - 1};
    for (size_t i = 0; i < WW_LENGTH(order); i++)
        taken.registers[i] = (uint64_t)context->uc_mcontext.gregs[order[i]];
    uint64_t sp = taken.registers[WW_X86_64_SP];
#else
    taken = (struct ww_user_stack){.architecture = WW_ARM64, .valid = (1ULL << 33) - 1};
    for (size_t i = 0; i < WW_ARM64_SP; i++)
        taken.registers[i] = context->uc_mcontext.regs[i];
    taken.registers[WW_ARM64_PC] = context->uc_mcontext.pc;
    uint64_t sp = taken.registers[WW_ARM64_SP] = context->uc_mcontext.sp;
#endif
    size_t depth = (size_t)((uintptr_t)stack_end - sp);
    const volatile uint8_t *from = stack_end - depth;
    taken.bytes = copy;
    taken.size = WW_MIN(depth, sizeof copy);
    for (size_t i = 0; i < taken.size; i++)
        copy[i] = from[i];
}

static ww_view own_view(void)
{
    return ww_spaces_view(&spaces, getpid(), INT64_MAX);
}

static struct ww_frame frame_at(size_t level)
{
    return ww_spaces_frame(&spaces, own_view(), unwound.frames[level].address,
                           unwound.frames[level].is_return);
}

/* The functions of the stack that was taken, each followed by a space. */
static const char *unwind(void)
{
    static char text[1 << 16];
    ww_unwind(&spaces, own_view(), &taken, &unwound);
    for (size_t level = 0, used = 0; level < unwound.depth; level++)
        used += (size_t)snprintf(text + used, sizeof text - used, "%.200s ",
                                 ww_names_text(&names, frame_at(level).function));
    return text;
}

static void assert_has(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("no \"%s\" in \"%s\"", part, text);
}

NOT_INLINED static void inner(void)
{
    static ucontext_t context;
    getcontext(&context);
    take(&context);
    KEEP_FRAME();
}

NOT_INLINED static int compare(const void *left, const void *right)
{
    inner();
    return *(const int *)left - *(const int *)right;
}

NOT_INLINED static void outer(void)
{
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, compare);
    KEEP_FRAME();
}

static void unwinds_through_the_c_library(void **state)
{
    (void)state;
    outer();
    const char *text = unwind();
    assert_has(text, "inner compare ");
    assert_has(text, " outer unwinds_through_the_c_library ");
    assert_has(text, " main ");
    assert_int_equal(unwound.end, WW_UNWIND_OUTERMOST);
    assert_int_equal(unwound.frames[0].offset, WW_IN_REGISTER);
    assert_string_equal(ww_names_text(&names, frame_at(0).module), "test_live_unwind");
    for (size_t level = 1; level < unwound.depth; level++)
        assert_memory_equal(copy + unwound.frames[level].offset, &unwound.frames[level].address, 6);
}

static void a_short_copy_gives_the_inner_frames(void **state)
{
    (void)state;
    outer();
    unwind();
    const struct ww_unwound whole = unwound;
    for (taken.size = 0; taken.size <= whole.needed; taken.size += 8) {
        unwind();
        assert_int_equal(unwound.end,
                         taken.size < whole.needed ? WW_UNWIND_SHORT_COPY : WW_UNWIND_OUTERMOST);
        for (size_t level = 0; level < unwound.depth; level++)
            assert_int_equal(unwound.frames[level].address, whole.frames[level].address);
    }
    assert_int_equal(unwound.depth, whole.depth);
}

#ifdef __x86_64__
/* Its frame's address is *(rsp - 8) + 8, as in OpenSSL's sha512_block_data_order_avx2. */
void hash_block(void);
__asm__(".text; .type hash_block, @function; hash_block: .cfi_startproc;"
        ".cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8; ret; .cfi_endproc;"
        ".size hash_block, .-hash_block");

static void a_rule_may_read_the_word_below_the_stack_pointer(void **state)
{
    (void)state;
    outer();
    unwind();
    int32_t return_at = unwound.frames[1].offset;
    taken.registers[WW_X86_64_PC] = (uintptr_t)hash_block;
    assert_string_equal(unwind(), "hash_block ");
    taken.word_below = taken.registers[WW_X86_64_SP] + (uint64_t)return_at;
    assert_has(unwind(), "hash_block compare ");
}
#endif

static void handler(int number)
{
    (void)number;
    inner();
    KEEP_FRAME();
}

static void unwinds_through_a_signal(void **state)
{
    (void)state;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    raise(SIGUSR1);
    assert_has(unwind(), "inner handler ");
    assert_has(unwind(), " unwinds_through_a_signal ");
    assert_int_equal(unwound.end, WW_UNWIND_OUTERMOST);
}

static void sample(int number, siginfo_t *information, void *context)
{
    (void)number, (void)information;
    take(context);
    has_sample = true;
}

/* The samples fall in prologues, epilogues, PLT stubs and the vdso. */
static void unwinds_from_any_instruction(void **state)
{
    (void)state;
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = sample, .sa_flags = SA_SIGINFO}, NULL);
    for (int i = 0; i < 2000; i++) {
        has_sample = false;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50}, NULL);
        for (struct timespec now; !has_sample;)
            clock_gettime(CLOCK_MONOTONIC, &now);
        assert_has(unwind(), "unwinds_from_any_instruction ");
        assert_int_equal(unwound.end, WW_UNWIND_OUTERMOST);
    }
}

static void names_variables(void **state)
{
    (void)state;
    ww_name name = ww_spaces_variable(&spaces, own_view(), (uintptr_t)&table_lock + 4);
    assert_string_equal(ww_names_text(&names, name), "table_lock");
    name = ww_spaces_variable(&spaces, own_view(), (uintptr_t)&copy[sizeof copy - 1]);
    assert_string_equal(ww_names_text(&names, name), "copy");
    assert_int_equal(ww_spaces_variable(&spaces, own_view(), (uintptr_t)spaces.binaries.items), 0);
}

static void assert_jit_name(const uint8_t *code, const char *expected)
{
    struct ww_frame frame = ww_spaces_frame(&spaces, own_view(), (uintptr_t)code, false);
    assert_int_equal(frame.flags, WW_FRAME_JIT | (expected ? 0 : WW_FRAME_UNNAMED));
    if (expected)
        assert_string_equal(ww_names_text(&names, frame.function), expected);
}

static void follows_a_perf_map_as_it_changes(void **state)
{
    (void)state;
    uint8_t *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    assert_int_equal(ww_spaces_frame(&spaces, own_view(), (uintptr_t)code, false).function, 0);
    assert_true(ww_spaces_load_process(&spaces, getpid()));
    assert_jit_name(code, NULL);
    FILE *map = fopen(path, "w");
    setbuf(map, NULL);
    fprintf(map, "%p 100 first\n%p 10 sec", (void *)code, (void *)(code + 16));
    assert_jit_name(code + 16, "first");
    fprintf(map, "ond\n");
    assert_jit_name(code + 16, "second");
    assert_jit_name(code + 32, "first");
    assert_jit_name(code + 256, NULL);
    map = freopen(path, "w", map);
    fprintf(map, "%p 20 the_file_was_written_anew_and_is_longer_now\n", (void *)code);
    fclose(map);
    assert_jit_name(code + 32, NULL);
    ww_spaces_forget(&spaces, getpid());
    assert_int_equal(own_view(), 0);
    struct ww_frame late = ww_spaces_jit_frame(&spaces, getpid(), (uintptr_t)code + 32, true);
    unlink(path);
    assert_has(ww_names_text(&names, late.function), "written_anew");
}

static void a_child_keeps_its_code_when_the_parent_is_forgotten(void **state)
{
    (void)state;
    assert_true(ww_spaces_add(
        &spaces, (struct ww_mapping){.time = 5, .pid = -7, .kind = WW_FORKED, .parent = getpid()}));
    ww_spaces_forget(&spaces, getpid());
    struct ww_frame frame =
        ww_spaces_frame(&spaces, ww_spaces_view(&spaces, -7, 5), (uintptr_t)outer, false);
    assert_string_equal(ww_names_text(&names, frame.function), "outer");
}

static void forgetting_bounds_the_memory(void **state)
{
    (void)state;
    for (int32_t pid = -1; pid > -5000; pid--) {
        struct ww_live_mapping mapping = {4096, 4096, .inode = (uint64_t)-pid, .path = "/gone"};
        assert_true(ww_spaces_add_live(&spaces, pid, 0, &mapping));
        ww_spaces_forget(&spaces, pid);
    }
    assert_in_range(spaces.binaries.count, 1, 300);
    assert_in_range(spaces.processes.count, 1, 2);
}

static int load(void **state)
{
    (void)state;
    spaces = (struct ww_spaces){.names = &names};
    return !ww_spaces_load_process(&spaces, getpid());
}

static int unload(void **state)
{
    (void)state;
    ww_spaces_deinit(&spaces);
    return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, load, unload)

int main(int count, char **words)
{
    (void)count;
    stack_end = (const uint8_t *)words;
    const struct CMUnitTest tests[] = {
        TEST(unwinds_through_the_c_library),
        TEST(a_short_copy_gives_the_inner_frames),
#ifdef __x86_64__
        TEST(a_rule_may_read_the_word_below_the_stack_pointer),
#endif
        TEST(unwinds_through_a_signal),
        TEST(unwinds_from_any_instruction),
        TEST(names_variables),
        TEST(follows_a_perf_map_as_it_changes),
        TEST(a_child_keeps_its_code_when_the_parent_is_forgotten),
        TEST(forgetting_bounds_the_memory),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ww_names_deinit(&names);
    return failures;
}
