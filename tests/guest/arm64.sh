# shellcheck shell=sh
# Runs in the arm64 guest: the essentials, and for cli/test_arm64.py what depends on the processor.
ifconfig lo up
live_waits deadlock &
deadlock=$!
static_waits doze &
dozer=$!
until grep -q nanosleep /proc/$dozer/wchan; do sleep 0.1; done
whywait dump -p $dozer -o arm64-dump.txt
kill $dozer

cat >/tmp/plant <<'PLANT'
set -e
for kind in mutex poll naps; do live_waits $kind; done
(
    until grep -qs pipe_read /proc/"$(pidof fzf)"/task/*/wchan; do sleep 0.5; done
    echo x
) | fzf -f x
PLANT
whywait record -q -g -a -o arm64.data -- sh /tmp/plant >arm64.txt 2>&1 || { cat arm64.txt; exit 1; }
kill $deadlock
whywait stalls arm64.data --format json -o arm64-stalls.json

sh /in/essentials.sh
