# shellcheck shell=bash
# Truth: "index-loader" reads 100 MB with one call in load_index, and holds the mutex on the file's position meanwhile.
# Truth: Its sibling "seeker" needs that mutex in find_entry. It has a CPU of its own, and spins while the holder runs.
# Both are real-time threads, since the spin would end as soon as another thread took either CPU.
c_program index-store <<'C'
static int fd;
static void keep_to(int cpu, const char *name)
{
    cpu_set_t set = { { 1 << cpu } };
    MUST(sched_setaffinity(0, sizeof set, &set));
    MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
    prctl(PR_SET_NAME, name);
}
static void load_index(char *to) { MUST(lseek(fd, 0, SEEK_SET)); MUST(read(fd, to, 100 * MB)); }
static void find_entry(void) { MUST(lseek(fd, 0, SEEK_SET)); }
static void *loader(void *memory)
{
    keep_to(0, "index-loader");
    for (;;) { nap(600); load_index(memory); }
}
int main(void)
{
    pthread_t thread;
    fd = MUST(open("/tmp/index", O_RDWR | O_CREAT, 0644));
    MUST(posix_fallocate(fd, 0, 100 * MB));
    pthread_create(&thread, NULL, loader, map_memory(100 * MB, MAP_POPULATE));
    keep_to(1, "seeker");
    for (;;) { nap(10); TIMED(find_entry()); }
}
C
observe_guest index-store <<'SH'
index-store &
sleep 1
observe
SH
expect victim=seeker ms=15 by_name=index-loader says='spun in find_entry for a lock in the kernel \(taken in \w*fdget_pos\)' says=load_index
