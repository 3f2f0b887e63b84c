# shellcheck shell=bash
# Truth: full collections stop the thread "request".
cat > Heap.java <<'J'
public class Heap {
    static Object[] kept = new Object[8000000];
    static void nap(int ms) { try { Thread.sleep(ms); } catch (InterruptedException e) { } }
    public static void main(String[] words) {
        for (int i = 0; i < kept.length; i++) kept[i] = new int[2];
        new Thread(() -> { for (;;) nap(5); }, "request").start();
        new Thread(() -> { for (;;) { nap(600); System.gc(); } }, "allocator").start();
    }
}
J
javac Heap.java
java -XX:+UseG1GC -Xmx900m Heap &
sleep 1.5
observe
expect victim=request ms=40 by_name='GC Thread.*|VM Thread' says='GC|safepoint'
