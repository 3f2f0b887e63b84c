# shellcheck shell=bash
# Truth: "thumbnailer" reads a file on the FUSE mount /mnt/vault, whose daemon "vaultfs" now and then sleeps 450 ms in fetch_remote_blob.
observe_vault 'reads % 20 == 0' 'nap(450)' <<'SH'
observe
SH
expect victim=thumbnailer ms=350 by_name=vaultfs says=fuse says=/mnt/vault says=fetch_remote_blob
