package io.github.iplock.iplock;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * A request as it reached the application. The daemon finds the client's address in it.
 *
 * @param peer the socket's address, before any middleware has rewritten it, or {@code @} for a unix socket
 * @param headers the lines of each header; Basic credentials are left out
 * @param method such as {@code POST}
 * @param path as it was sent, with its query
 * @param host as it was sent
 * @param secure whether the request came over TLS
 * @param address whom the application takes for the client; only the local limiter uses it
 */
public record Visit(
        String peer, Map<String, List<String>> headers, String method, String path, String host, boolean secure,
        String address) {

    private static final String BASIC = "Basic";

    public Visit {
        Map<String, List<String>> copy = new HashMap<>();
        headers.forEach((name, lines) -> add(copy, name.toLowerCase(Locale.ROOT), lines));
        headers = Map.copyOf(copy);
    }

    /** A visit whose peer is the client, as far as the application knows. */
    public Visit(
            String peer, Map<String, List<String>> headers, String method, String path, String host, boolean secure) {
        this(peer, headers, method, path, host, secure, peer);
    }

    /** A client that does not speak HTTP. */
    public static Visit from(String peer) {
        return new Visit(peer, Map.of(), "", "", "", false);
    }

    /** The same visit, with the address that the application has read from its proxy's headers. */
    public Visit withAddress(String clientAddress) {
        return new Visit(peer, headers, method, path, host, secure, clientAddress);
    }

    /** Leaves out the headers and the path, which can hold secrets. */
    @Override
    public String toString() {
        return method + " from " + peer;
    }

    Map<String, Object> toBody() {
        Map<String, Object> body = new HashMap<>();
        body.put("peer", peer);
        body.put("headers", headers);
        body.put("method", method);
        body.put("path", path);
        body.put("host", host);
        body.put("secure", secure);
        return body;
    }

    /** What the daemon needs to write the device cookie. */
    Map<String, Object> toSettleBody() {
        Map<String, List<String>> needed = new HashMap<>(headers);
        needed.keySet().retainAll(List.of("cookie", "x-forwarded-proto"));
        Map<String, Object> body = new HashMap<>();
        body.put("headers", needed);
        body.put("secure", secure);
        return body;
    }

    private static void add(Map<String, List<String>> headers, String name, List<String> lines) {
        List<String> all = new ArrayList<>(headers.getOrDefault(name, List.of()));
        for (String line : lines) {
            all.add(holdsPassword(name, line) ? BASIC : line);
        }
        headers.put(name, List.copyOf(all));
    }

    private static boolean holdsPassword(String name, String line) {
        return name.endsWith("authorization") && line.strip().regionMatches(true, 0, BASIC, 0, BASIC.length());
    }
}
