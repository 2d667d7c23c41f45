package io.github.iplock.iplock;

import java.io.IOException;
import java.net.ConnectException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** Stands in for the daemon in an application's tests. It has no rules: it allows all until it is told otherwise. */
public final class FakeIplock implements Transport {

    private static final Map<String, Object> ALLOW = Map.of("verdict", "allow");
    private static final Map<String, Object> DENY = Map.of("verdict", "deny", "retry_after", 60);

    private final Set<String> lockedAccounts = new HashSet<>();
    private final Set<String> bannedPeers = new HashSet<>();
    private final Set<String> exhaustedScenes = new HashSet<>();
    private final Map<String, List<Outcome>> outcomes = new HashMap<>();
    private final List<Runnable> listeners = new ArrayList<>();
    private boolean down;

    /** Refuses the account's logins and codes until it is reset. */
    public synchronized void lock(String account) {
        lockedAccounts.add(account);
    }

    /** Refuses all that comes from this socket address. */
    public synchronized void ban(String peer) {
        bannedPeers.add(peer);
    }

    /** Refuses the requests of a scene, such as {@code GET_orders_id}. */
    public synchronized void exhaust(String scene) {
        exhaustedScenes.add(scene);
    }

    /** Fails every call, until {@link #clear}. */
    public synchronized void goDown() {
        down = true;
    }

    /** How the account's logins and codes have ended, in order. */
    public synchronized List<Outcome> outcomes(String account) {
        return List.copyOf(outcomes.getOrDefault(account, List.of()));
    }

    /** Forgets everything, for the next test. So do the client's breaker and local limiter. */
    public synchronized void clear() {
        lockedAccounts.clear();
        bannedPeers.clear();
        exhaustedScenes.clear();
        outcomes.clear();
        down = false;
        listeners.forEach(Runnable::run);
    }

    synchronized void onClear(Runnable listener) {
        listeners.add(listener);
    }

    @Override
    public synchronized Map<String, Object> post(Call call, Map<String, Object> body) throws IOException {
        if (down) {
            throw new ConnectException("the fake is down");
        }
        return switch (call) {
            case CHECK -> isRefused(body) ? DENY : ALLOW;
            case BEGIN -> begin(body);
            case SETTLE -> settle(body);
            case RESET -> Map.of("reset", lockedAccounts.remove(body.get("account")));
            case RESPONSES -> Map.of();
        };
    }

    private boolean isRefused(Map<String, Object> body) {
        return bannedPeers.contains(body.get("peer")) || exhaustedScenes.contains(body.get("scene"));
    }

    private Map<String, Object> begin(Map<String, Object> body) {
        Object account = body.get("account");
        if (isRefused(body) || lockedAccounts.contains(account)) {
            return DENY;
        }
        return Map.of("verdict", "allow", "attempt", account);
    }

    private Map<String, Object> settle(Map<String, Object> body) {
        String account = (String) body.get("attempt");
        Outcome outcome = Outcome.valueOf(body.get("outcome").toString().toUpperCase(Locale.ROOT));
        outcomes.computeIfAbsent(account, first -> new ArrayList<>()).add(outcome);
        if (outcome != Outcome.SUCCESS) {
            return ALLOW;
        }
        return Map.of("verdict", "allow", "set_cookie", "iplock_device=fake; Path=/; HttpOnly");
    }
}
