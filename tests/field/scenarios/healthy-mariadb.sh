# shellcheck shell=bash
# Truth: nothing is wrong. Two sessions ask 20 small questions a second.
start_mariadb
for _ in 1 2; do
    while sleep 0.05; do echo 'select n from stock where id = 1;'; done | mariadb "${MARIADB[@]}" >/dev/null &
done
sleep 0.3
observe
expect healthy=yes
