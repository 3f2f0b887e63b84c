# shellcheck shell=bash
# Truth: the goroutines of transferFunds and reconcileLedger took two mutexes in opposite orders before the recording, and are deadlocked.
# Truth: Requests that need either hang until their clients give up after 2 s; /rates is served as usual.
partner clearing 10
start_go wallet <<G
package main

import ("fmt"; "net/http"; "os"; "sync")

var balances, journal sync.Mutex

func tellClearing() { if answer, err := http.Get("http://127.0.0.1:$PARTNER/"); err == nil { answer.Body.Close() } }

func transferFunds(http.ResponseWriter, *http.Request) {
    balances.Lock(); defer balances.Unlock()
    tellClearing()
    journal.Lock(); defer journal.Unlock()
}

func reconcileLedger(http.ResponseWriter, *http.Request) {
    journal.Lock(); defer journal.Unlock()
    tellClearing()
    balances.Lock(); defer balances.Unlock()
}

func main() {
    http.HandleFunc("/send/", transferFunds)
    http.HandleFunc("/close/", reconcileLedger)
    http.HandleFunc("/balance/", func(http.ResponseWriter, *http.Request) { balances.Lock(); balances.Unlock() })
    http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, len(r.URL.Path)) })
    http.ListenAndServe(os.Args[1], nil)
}
G
PATIENCE=2 visitors "$APP" 8 30 2:/send/@ /close/@ /balance/@
visitors "$APP" 8 50 /rates/@
sleep 1.5
observe
expect victim='visitor|wallet' ms=1000 says=transferFunds says=reconcileLedger says='mutex|deadlock|\block'
