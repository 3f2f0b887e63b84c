# shellcheck shell=bash
# Truth: "deploy-agent" calls sync, which waits for the pages that "cache-filler" has dirtied in fill_cache.
c_program cache-filler <<'C'
static void fill_cache(int fd, char *block) { for (int i = 0; i < 16; i++) MUST(pwrite(fd, block, MB, i * MB)); }
int main(void)
{
    int fd = MUST(creat("/data/cache.bin", 0600));
    for (char *block = map_memory(MB, MAP_POPULATE);; nap(700)) fill_cache(fd, block);
}
C
c_program deploy-agent <<'C'
static void finish_deploy(void) { sync(); }
int main(void) { for (;;) { nap(500); TIMED(finish_deploy()); } }
C
observe_guest cache-filler deploy-agent <<'SH'
cache-filler &
deploy-agent &
observe
SH
expect victim=deploy-agent ms=150 by_name=cache-filler says='dirty pages' says=fill_cache
