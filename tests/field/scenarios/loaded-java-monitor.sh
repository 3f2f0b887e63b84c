# shellcheck shell=bash
# Truth: rebuildIndex computes inside a synchronized method, and search waits for that monitor.
start_java Library <<'J'
public class Library {
    static long sum;
    static synchronized void rebuildIndex() { for (long end = System.nanoTime() + 150_000_000; System.nanoTime() < end;) for (int i = 0; i < 99999; i++) sum = sum * 31 + i; }
    static synchronized void search() { sum++; }
    public static void main(String[] words) throws Exception {
        Web.start();
        Web.route("/reindex", () -> rebuildIndex());
        Web.route("/search", () -> search());
    }
}
J
visitors "$APP" 6 50 60:/search /reindex
sleep 2.5
observe
expect victim='http-.*' ms=100 by_name='http-.*' says=rebuildIndex says='search' says=monitor
