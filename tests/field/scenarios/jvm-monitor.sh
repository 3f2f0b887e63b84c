# shellcheck shell=bash
# Truth: "reloader" sleeps 150 ms with a monitor held; three workers wait for it.
cat > Monitor.java <<'J'
public class Monitor {
    static final Object LOCK = new Object();
    static long count;
    static void nap(int ms) { try { Thread.sleep(ms); } catch (InterruptedException e) { } }
    public static void main(String[] words) {
        for (int i = 0; i < 3; i++)
            new Thread(() -> { for (;;) { nap(10); synchronized (LOCK) { count++; } } }, "worker-" + i).start();
        new Thread(() -> { for (;;) { nap(500); synchronized (LOCK) { nap(150); } } }, "reloader").start();
    }
}
J
javac Monitor.java
java Monitor &
sleep 0.8
observe
expect victim='worker-.*' ms=130 by_name=reloader says='monitor|lock'
