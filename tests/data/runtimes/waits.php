<?php
// Waits in a known place, after printing the lines of its backtrace.
namespace Shop;

class Depot
{
    public static function retry(callable $pause): void
    {
        array_map($pause, [50000]);
    }
}

function pause(int $time): void
{
    echo implode(' ', array_column(debug_backtrace(), 'line')), "\nready\n";
    for ($i = 0; $i < 1200; $i++) {
        usleep($time);
    }
}

Depot::retry(function ($time) {
    pause($time);
});
