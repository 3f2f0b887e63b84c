# shellcheck shell=bash
# Truth: "thumbnailer" has hung since before the recording on the FUSE mount /mnt/vault, whose daemon "vaultfs" never answers.
observe_vault 'reads == 3' 'pause()' <<'SH'
observe
whywait dump -p $!
SH
expect victim=thumbnailer open=True says=fuse says=/mnt/vault says=vaultfs
