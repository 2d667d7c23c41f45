// A login guarded by the iplock daemon: java Login.java ACCOUNT PASSWORD CLIENT_IP
// The standard library has no JSON: in an application, use yours in place of quote and field.

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

public class Login {
    static final String URL = System.getenv().getOrDefault("IPLOCK_URL", "http://127.0.0.1:8470");
    static final String TOKEN = System.getenv().getOrDefault("IPLOCK_API_TOKEN", "none");
    static final Duration TIMEOUT = Duration.ofSeconds(3); // above the scene's busy_wait
    static final HttpClient CLIENT = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    /** Returns null if the daemon is down. A 4xx is a mistake in the call, and is thrown. */
    static String call(String path, String body) throws InterruptedException {
        var request = HttpRequest.newBuilder(URI.create(URL + path)).timeout(TIMEOUT)
            .header("Authorization", "Bearer " + TOKEN).POST(HttpRequest.BodyPublishers.ofString(body)).build();
        try {
            var response = CLIENT.send(request, HttpResponse.BodyHandlers.ofString());
            if (response.statusCode() / 100 == 4) throw new IllegalArgumentException(response.body());
            return response.statusCode() == 200 ? response.body() : null;
        } catch (IOException down) {
            return null;
        }
    }

    /** Settling twice is safe, and an attempt that is never settled counts as a failure. */
    static void settle(String attempt, String outcome) throws InterruptedException {
        for (int pause : new int[] {0, 200, 1000}) {
            Thread.sleep(pause);
            if (call("/v1/attempts/settle", "{\"attempt\":%s,\"outcome\":%s}".formatted(quote(attempt), quote(outcome))) != null) return;
        }
    }

    static String logIn(String account, String password, String ip) throws InterruptedException {
        var decision = call("/v1/attempts", "{\"scene\":\"login\",\"ip\":%s,\"account\":%s}".formatted(quote(ip), quote(account)));
        // While the daemon is down, logins go on unguarded. For a PIN or a code, refuse them here instead.
        if (decision != null && !field(decision, "verdict").equals("allow")) return "refused for " + field(decision, "retry_after") + " s";
        boolean right = password.equals("correct horse"); // your own check goes here
        if (decision != null) settle(field(decision, "attempt"), right ? "success" : "failure");
        return right ? "welcome" : "wrong";
    }

    static String quote(String text) {
        return text.chars().mapToObj(c -> "\\u%04x".formatted(c)).collect(Collectors.joining("", "\"", "\""));
    }

    static String field(String json, String name) {
        return Pattern.compile("\"" + name + "\":\"?([^\",}]*)").matcher(json).results().findFirst().orElseThrow().group(1);
    }

    public static void main(String[] args) throws InterruptedException {
        System.out.println(logIn(args[0], args[1], args[2]));
    }
}
