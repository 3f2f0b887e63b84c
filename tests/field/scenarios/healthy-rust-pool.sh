# shellcheck shell=bash
# Truth: nothing is wrong. Four workers share a Mutex<Receiver>: one waits for a job, and the others for the mutex.
cat >pool.rs <<'R'
use std::{sync::{mpsc, Arc, Mutex}, thread, time::Duration};
fn main() {
    let (jobs, queue) = mpsc::channel::<u64>();
    let queue = Arc::new(Mutex::new(queue));
    for _ in 0..4 {
        let queue = queue.clone();
        thread::spawn(move || loop {
            let job = queue.lock().unwrap().recv().unwrap();
            for mut step in 0..job { unsafe { std::ptr::write_volatile(&mut step, 0) } }
        });
    }
    for turn in 0u64.. {
        thread::sleep(Duration::from_millis(5 + turn * 37 % 60));
        jobs.send(100_000).unwrap();
    }
}
R
rustc -O pool.rs
pool &
sleep 0.5
observe
expect healthy
