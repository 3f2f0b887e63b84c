# shellcheck shell=bash
# Truth: one session holds a row through SLEEP(1.2), and the updates of "updater" wait for it.
start_mariadb
alias_of mariadb updater
while sleep 0.05; do echo 'update stock set n = n + 1 where id = 1;'; done | updater "${MARIADB[@]}" &
{
    sleep "$(after 1)"
    echo 'begin; update stock set n = 0 where id = 1; do sleep(1.2); commit;'
    sleep 9
} | mariadb "${MARIADB[@]}" &
sleep 0.3
observe
expect victim='updater|mariadbd' ms=1000 by_name=mariadbd says='Item_func_sleep|Interruptible_wait'
