# shellcheck shell=bash
# Truth: "snapshot" holds a Mutex through write_snapshot, and "api" waits in read_balance.
cat >ledger.rs <<'R'
use std::{sync::Mutex, thread, time::{Duration, Instant}};
static STATE: Mutex<u64> = Mutex::new(0);
#[inline(never)]
fn write_snapshot() {
    let mut state = STATE.lock().unwrap();
    let start = Instant::now();
    while start.elapsed().as_millis() < 100 {
        for i in 0..1_000_000 { unsafe { std::ptr::write_volatile(&mut *state, i) } }
    }
}
#[inline(never)]
fn read_balance() { *STATE.lock().unwrap() += 1 }
fn every(name: &str, ms: u64, work: fn()) -> thread::JoinHandle<()> {
    let pause = Duration::from_millis(ms);
    thread::Builder::new().name(name.into()).spawn(move || loop { thread::sleep(pause); work() }).unwrap()
}
fn main() {
    every("api", 10, read_balance);
    every("snapshot", 900, write_snapshot).join().unwrap();
}
R
rustc -O ledger.rs
ledger &
sleep 0.3
observe
expect victim=api ms=20 by_name=snapshot says=read_balance says=write_snapshot
