# shellcheck shell=bash
# Truth: whichever worker finds the token stale holds a ReentrantLock while refreshAccessToken calls an identity service for 280 ms.
# Truth: The other workers wait for that lock in currentToken.
partner identity 280
start_java Portal <<J
import java.util.concurrent.locks.ReentrantLock;
public class Portal {
    static final ReentrantLock tokenLock = new ReentrantLock();
    static byte[] token;
    static long expiry;
    static void refreshAccessToken() throws Exception {
        token = Web.get("http://127.0.0.1:$PARTNER/oauth");
        expiry = System.currentTimeMillis() + 600;
    }
    static byte[] currentToken() throws Exception {
        tokenLock.lock();
        try {
            if (System.currentTimeMillis() > expiry) refreshAccessToken();
            return token;
        } finally { tokenLock.unlock(); }
    }
    public static void main(String[] words) throws Exception {
        Web.start();
        Web.route("/inbox", () -> currentToken());
        Web.route("/sign", () -> java.security.MessageDigest.getInstance("SHA-256").digest(currentToken()));
    }
}
J
visitors "$APP" 10 40 3:/inbox /sign
visitors "$APP" 3 40 /health
sleep 2.5
observe
expect victim='visitor|http-.*' ms=180 by_name='http-.*|identity' says=refreshAccessToken says='ReentrantLock|tokenLock|currentToken'
