# shellcheck shell=bash
# Truth: a warehouse service answers 503 at once, and notify_warehouse (/confirm) tries five times, sleeping 50, 100, 200 and 400 ms between.
# Truth: The request's time is those sleeps.
partner depot 1 503
start_php_site 12 <<P
<?php
function notify_warehouse(\$order) {
    for (\$try = 0; ; \$try++) {
        if (@file_get_contents("http://127.0.0.1:$PARTNER/pick/\$order") !== false) return 'sent';
        if (\$try == 4) return 'later';
        usleep(50000 << \$try);
    }
}
echo match (\$_SERVER['DOCUMENT_URI']) {
    '/confirm' => notify_warehouse((int) \$_GET['id']),
    '/cart' => json_encode(range(1, \$_GET['id'] % 20)),
    default => 'ok',
};
P
visitors "$APP" 10 60 '14:/cart?id=@' 5:/health '/confirm?id=@'
sleep 1.5
observe
expect victim='visitor|php-fpm.*|nginx' ms=300 says=notify_warehouse says='sleep|slept|retr(y|ie)|back.?off'
