# shellcheck shell=bash
# Truth: export_report (/export) holds a file lock while it sleeps. open_cart waits for that lock.
install -m 666 /dev/null session.lock
start_php_site 12 <<P
<?php
function take() { \$file = fopen('$PWD/session.lock', 'c'); flock(\$file, LOCK_EX); return \$file; }
function export_report() { \$file = take(); usleep(250000); }
function open_cart() { take(); }
match (\$_SERVER['DOCUMENT_URI']) { '/export' => export_report(), '/cart' => open_cart(), default => 0 };
P
visitors "$APP" 6 60 30:/cart 8:/health /export
sleep 1.5
observe
expect victim='php-fpm.*|nginx' ms=150 by_name='php-fpm.*' says=export_report says='session\.lock'
