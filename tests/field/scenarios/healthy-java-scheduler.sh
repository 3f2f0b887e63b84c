# shellcheck shell=bash
# Truth: two threads of a scheduled pool take turns to make a quick request every 80 ms.
start_nginx 'location / { return 204; }'
cat >App.java <<'J'
import java.net.URI;
import java.net.http.*;
import java.util.concurrent.*;
public class App {
    public static void main(String[] arguments) {
        HttpClient client = HttpClient.newHttpClient();
        HttpRequest request = HttpRequest.newBuilder(URI.create(arguments[0])).build();
        Executors.newScheduledThreadPool(2).scheduleAtFixedRate(
            () -> client.sendAsync(request, HttpResponse.BodyHandlers.discarding()).join(), 0, 80, TimeUnit.MILLISECONDS);
    }
}
J
javac App.java
java App "http://127.0.0.1:$NGINX/" &
sleep 3
observe
expect healthy
