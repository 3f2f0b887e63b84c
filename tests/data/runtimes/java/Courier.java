/** Goes in a jar of its own, as a library does. */
public class Courier {
    static void deliver(java.util.concurrent.CountDownLatch latch) throws Exception {
        latch.await();
    }
}
