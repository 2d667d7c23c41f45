package io.github.iplock.iplock;

import java.util.Map;
import java.util.Optional;

/**
 * The answer about a request.
 *
 * @param refusal empty if the request may go on
 * @param headers to add to the application's response, such as {@code X-RateLimit-Remaining}
 * @param observe whether to pass the response's status to {@link Iplock#observe}
 */
public record Decision(Optional<Refusal> refusal, Map<String, String> headers, boolean observe) {

    static final Decision UNCHECKED = new Decision(Optional.empty(), Map.of(), false);
    static final Decision BAD_REQUEST = new Decision(Optional.of(Refusal.BAD_REQUEST), Map.of(), false);
}
