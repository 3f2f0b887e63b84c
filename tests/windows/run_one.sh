#!/bin/sh
# Runs one name of ./dev test-windows. Several run at once, so its output is held until it ends.
start=$(date +%s)
if [ "$1" = accept ]; then
    output=$(../shared/accept --whywait "$WHYWAIT_BUILD/whywait" 2>&1)
else
    output=$(PYTHONPATH=tests/cli:tests/windows python3 -B -m unittest "$1" 2>&1)
fi || {
    printf '%s FAILED\n%s\n' "$1" "$output"
    exit 1
}
printf '%-26s %4d s  %s\n' "$1" $(($(date +%s) - start)) "$(printf '%s\n' "$output" | tail -n 1)"
