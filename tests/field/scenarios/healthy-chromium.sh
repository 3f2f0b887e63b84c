# shellcheck shell=bash
# Truth: nothing is wrong. A browser shows an empty page.
chromium --headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --user-data-dir="$PWD/profile" --remote-debugging-port=0 about:blank &
sleep 5
observe
expect healthy
