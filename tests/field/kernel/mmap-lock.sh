# shellcheck shell=bash
# Truth: "rehasher" maps and populates a huge table in grow_hash_table, and holds the process's mmap_lock meanwhile.
# Truth: Its sibling "responder" waits for that lock to map a small buffer.
c_program feed-store <<'C'
static void grow_hash_table(void) { munmap(map_memory(160 * MB, MAP_POPULATE), 160 * MB); }
static void build_reply(void) { char *reply = map_memory(65536, 0); reply[0] = 1; munmap(reply, 65536); }
static void *rehasher(void *unused)
{
    prctl(PR_SET_NAME, "rehasher");
    for (;;) { nap(600); grow_hash_table(); }
}
int main(void)
{
    pthread_t thread;
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    pthread_create(&thread, NULL, rehasher, NULL);
    prctl(PR_SET_NAME, "responder");
    for (;;) { nap(10); TIMED(build_reply()); }
}
C
observe_guest feed-store <<'SH'
feed-store &
sleep 1
observe
SH
expect victim=responder ms=100 by_name=rehasher says='mmap_(lock|sem)' says=grow_hash_table
