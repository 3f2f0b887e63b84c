# shellcheck shell=bash
# Truth: the server 127.0.0.2 of the NFS mount /mnt/archive has not answered since before the recording.
observe_archive "$(command -v nft)" <<'SH'
nft 'table ip cut { chain input { type filter hook input priority 0; tcp dport 2049 drop; }; }'
sleep 1
observe
whywait dump -p $!
nft flush ruleset
SH
expect victim='scan-reader|ledger-writer|.*-poller' open=True mechanism=nfs says=/mnt/archive says=127.0.0.2
