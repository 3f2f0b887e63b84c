# shellcheck shell=bash
# Truth: reloadCatalog holds the write side of a sync.RWMutex while it downloads for 300 ms from a supplier.
# Truth: Requests wait for the read side in lookupPrice; /health does not.
partner supplier 300
start_go pricer <<G
package main

import ("fmt"; "io"; "net/http"; "os"; "sync"; "time")

var guard sync.RWMutex
var prices []byte

func reloadCatalog() {
    guard.Lock()
    defer guard.Unlock()
    if answer, err := http.Get("http://127.0.0.1:$PARTNER/list"); err == nil { prices, _ = io.ReadAll(answer.Body); answer.Body.Close() }
}

func lookupPrice(key string) int {
    guard.RLock()
    defer guard.RUnlock()
    return len(prices) + len(key)
}

func main() {
    go func() { for range time.Tick(900 * time.Millisecond) { reloadCatalog() } }()
    http.HandleFunc("/item/", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, lookupPrice(r.URL.Path)) })
    http.HandleFunc("/basket/", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, lookupPrice("a")+lookupPrice("b")) })
    http.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
    http.ListenAndServe(os.Args[1], nil)
}
G
visitors "$APP" 12 40 3:/item/@ /basket/@
visitors "$APP" 4 40 /health
sleep 1
observe
expect victim='visitor|pricer' ms=200 by_name='pricer|supplier' says=reloadCatalog says='mutex|RLock|\block|lookupPrice'
