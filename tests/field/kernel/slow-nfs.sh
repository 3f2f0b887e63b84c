# shellcheck shell=bash
# Truth: every request to the server 127.0.0.2 of the NFS mount /mnt/archive takes 400 ms.
observe_archive "$(command -v tc)" <<'SH'
/in/tc qdisc add dev lo root netem delay 200ms
observe
SH
expect victim='scan-reader|ledger-writer|.*-poller' ms=350 mechanism=nfs says=/mnt/archive says=127.0.0.2
