package io.github.iplock.iplock;

import java.time.Duration;
import java.util.Map;

/**
 * What to send the client in place of the application's answer.
 *
 * @param status the HTTP status
 * @param headers the headers, with the content's type
 * @param body to be sent as UTF-8
 */
public record Refusal(int status, Map<String, String> headers, String body) {

    private static final String PLAIN_TEXT = "text/plain; charset=utf-8";

    static final Refusal BAD_REQUEST = new Refusal(400, Map.of("Content-Type", PLAIN_TEXT), "Bad Request\n");

    static Refusal tooManyRequests(Duration wait) {
        long seconds = Math.max(1, wait.plusMillis(999).toSeconds());
        Map<String, String> headers = Map.of("Content-Type", PLAIN_TEXT, "Retry-After", Long.toString(seconds));
        return new Refusal(429, headers, "Too Many Requests\n");
    }
}
