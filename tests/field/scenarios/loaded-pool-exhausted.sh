# shellcheck shell=bash
# Truth: the pool, a Go channel, has three Redis connections, and quoteShipping keeps one through a 350 ms call to a carrier.
# Truth: Fast /stock requests wait in borrowConn; Redis is idle.
start_redis
partner carrier 350
start_go storefront <<G
package main

import ("bufio"; "fmt"; "io"; "net"; "net/http"; "os")

type conn struct { net.Conn; in *bufio.Reader }
var idle = make(chan *conn, 3)

func borrowConn() *conn { return <-idle }
func (c *conn) count(key string) string { fmt.Fprintf(c, "INCR %s\r\n", key); line, _ := c.in.ReadString('\n'); return line }

func readStock(w http.ResponseWriter, r *http.Request) {
    c := borrowConn()
    defer func() { idle <- c }()
    io.WriteString(w, c.count(r.URL.Path))
}

func quoteShipping(w http.ResponseWriter, r *http.Request) {
    c := borrowConn()
    defer func() { idle <- c }()
    c.count("quotes")
    if answer, err := http.Get("http://127.0.0.1:$PARTNER/rates"); err == nil { io.Copy(w, answer.Body); answer.Body.Close() }
}

func main() {
    for i := 0; i < cap(idle); i++ { link, _ := net.Dial("tcp", "127.0.0.1:$REDIS"); idle <- &conn{link, bufio.NewReader(link)} }
    http.HandleFunc("/stock/", readStock)
    http.HandleFunc("/checkout/", quoteShipping)
    http.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
    http.ListenAndServe(os.Args[1], nil)
}
G
visitors "$APP" 16 40 7:/stock/@ 2:/health /checkout/@
sleep 1.5
observe
expect victim='visitor|storefront' ms=150 by_name='storefront|carrier' says='quoteShipping|/checkout' says='borrowConn|pool|\bchan(nel|recv)?\b'
