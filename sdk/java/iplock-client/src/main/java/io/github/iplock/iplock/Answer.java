package io.github.iplock.iplock;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Reads the fields of the daemon's answer. A missing field is empty. */
final class Answer {

    private final Map<?, ?> fields;

    Answer(Map<?, ?> fields) {
        this.fields = fields;
    }

    Decision decision() {
        return new Decision(refusal(), headers(), Boolean.TRUE.equals(fields.get("observe")));
    }

    Settlement settlement() {
        List<?> flags = fields.get("flags") instanceof List<?> list ? list : List.of();
        return new Settlement(text("set_cookie"), flags.stream().map(String::valueOf).toList());
    }

    Optional<Refusal> refusal() {
        if (fields.get("response") instanceof Map<?, ?> response) {
            Answer page = new Answer(response);
            return Optional.of(new Refusal(page.number("status"), page.headers(), page.text("body").orElse("")));
        }
        if ("allow".equals(fields.get("verdict"))) {
            return Optional.empty();
        }
        return Optional.of(Refusal.tooManyRequests(Duration.ofSeconds(number("retry_after"))));
    }

    Optional<String> text(String name) {
        return fields.get(name) instanceof String text ? Optional.of(text) : Optional.empty();
    }

    private int number(String name) {
        return fields.get(name) instanceof Number number ? number.intValue() : 0;
    }

    private Map<String, String> headers() {
        Map<String, String> headers = new HashMap<>();
        if (fields.get("headers") instanceof Map<?, ?> given) {
            given.forEach((name, value) -> headers.put(String.valueOf(name), String.valueOf(value)));
        }
        return headers;
    }
}
