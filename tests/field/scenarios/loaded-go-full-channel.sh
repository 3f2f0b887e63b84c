# shellcheck shell=bash
# Truth: flushAudit drains a small channel slowly, through calls to "archive". recordAudit waits to send.
partner archive 60
start_go ledger <<G
package main

import ("net/http"; "os")

var audit = make(chan string, 2)

func flushAudit() {
    for range audit {
        if answer, err := http.Get("http://127.0.0.1:$PARTNER/store"); err == nil { answer.Body.Close() }
    }
}

func recordAudit(w http.ResponseWriter, r *http.Request) { audit <- r.URL.Path }

func main() {
    go flushAudit()
    http.HandleFunc("/pay/", recordAudit)
    http.HandleFunc("/", func(http.ResponseWriter, *http.Request) {})
    http.ListenAndServe(os.Args[1], nil)
}
G
visitors "$APP" 8 40 /pay/@ 2:/health
sleep 1.5
observe
expect victim=ledger ms=150 by_name='ledger|archive' says=recordAudit says=channel
