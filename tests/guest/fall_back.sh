# shellcheck shell=sh
# Runs in a guest whose kernel is too old for the eBPF programs, for test_fall_back.py.
whywait record -q -o fall-back.data -- \
    live_scenarios chain -t 900 -p 400 -d 120 -n 2 ui cache loader pool >fall-back.txt 2>&1
