package io.github.iplock.iplock;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A scene that counts requests, and the values that it counts this one by. It is immutable. */
public final class Limit {

    private final Map<String, Object> fields;
    private final Map<String, String> values;

    private Limit(Map<String, Object> fields, Map<String, String> values) {
        this.fields = fields;
        this.values = values;
    }

    /** A limit given here. It counts by address, unless {@link #by} is called. A policy with this scene wins. */
    public static Limit of(String scene, int requests, Duration window) {
        if (requests < 1 || window.toMillis() < 1) {
            throw new IllegalArgumentException("The limit and the window of " + scene + " must be positive");
        }
        return new Limit(Map.of("scene", scene, "limit", requests, "window", window.toMillis() / 1000.0), Map.of());
    }

    /** A scene of the daemon's policy, such as {@code sms}. */
    public static Limit inPolicy(String scene) {
        return new Limit(Map.of("scene", scene), Map.of());
    }

    /** Adds a value to count by: the {@code account}, or an attribute such as {@code phone}. */
    public Limit by(String name, String value) {
        Map<String, String> more = new HashMap<>(values);
        more.put(name, value);
        return new Limit(fields, more);
    }

    void addTo(Map<String, Object> body) {
        body.putAll(fields);
        Map<String, String> attrs = new HashMap<>(values);
        String account = attrs.remove("account");
        if (account != null) {
            body.put("account", account);
        }
        if (!attrs.isEmpty()) {
            body.put("attrs", attrs);
        }
        if (fields.containsKey("limit")) {
            body.put("by", values.isEmpty() ? List.of("ip") : values.keySet().stream().sorted().toList());
        }
    }
}
