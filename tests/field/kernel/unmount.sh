# shellcheck shell=bash
# Truth: "volume-agent" unmounts /data, which waits for the pages that "unpacker" dirtied in unpack_layer before it ended.
c_program unpacker <<'C'
static void unpack_layer(int fd, char *block) { for (int i = 0; i < 16; i++) MUST(write(fd, block, MB)); }
int main(void) { unpack_layer(MUST(creat("/data/layer.tar", 0600)), map_memory(MB, MAP_POPULATE)); }
C
c_program volume-agent <<'C'
static void release_volume(void) { MUST(umount("/data")); }
int main(void) { TIMED(release_volume()); }
C
observe_guest unpacker volume-agent <<'SH'
while unpacker && volume-agent; do mount -o noinit_itable /dev/vda /data; rm /data/layer.tar; done &
observe
SH
expect victim=volume-agent ms=150 by_name=unpacker says='dirty pages' says=unpack_layer
