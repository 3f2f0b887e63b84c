# shellcheck shell=bash
# Truth: "nightly" waits for a file lock that "holder" took before the recording and never gives up.
alias_of flock nightly
alias_of sleep holder
flock -F backup.lock holder 60 &
{ sleep "$(after 1)"; exec nightly backup.lock true; } &
sleep 0.2
observe
expect victim=nightly ms=1500 open=True by_name=holder says=backup.lock
