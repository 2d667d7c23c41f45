package io.github.iplock.iplock;

import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.text.Normalizer;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * Caps guesses while the daemon cannot. Subjects that share a slot of its table share a count,
 * so that a flood of made-up names evicts nothing.
 */
final class LocalLimiter {

    private static final int PER_ACCOUNT = 10;
    private static final int PER_ADDRESS = 20;
    private static final Duration WINDOW = Duration.ofMinutes(15);
    private static final int SLOTS = 1 << 16;

    private final Scheduler clock;
    /** Keyed, so that nobody can pick names that share a slot. */
    private final Hmac hash;
    private final Window[] accounts = new Window[SLOTS];
    private final Window[] addresses = new Window[SLOTS];

    LocalLimiter(Scheduler clock, Hmac hash) {
        this.clock = clock;
        this.hash = hash;
    }

    /** Counts the guess at once, so that parallel ones are capped too, and takes it back unless it fails. */
    synchronized Attempt begin(String account, String address) {
        Duration now = clock.now();
        List<Window> windows = List.of(
                windowOf(accounts, fold(account), PER_ACCOUNT, now),
                windowOf(addresses, networkOf(address), PER_ADDRESS, now));
        Optional<Duration> fullUntil = windows.stream()
                .filter(window -> window.count >= window.limit)
                .map(window -> window.end)
                .max(Duration::compareTo);
        if (fullUntil.isPresent()) {
            return Attempt.refused(Refusal.tooManyRequests(fullUntil.get().minus(now)));
        }
        windows.forEach(window -> window.count++);
        return Attempt.allowed(outcome -> settle(windows, outcome));
    }

    synchronized void clear() {
        Arrays.fill(accounts, null);
        Arrays.fill(addresses, null);
    }

    private synchronized Settlement settle(List<Window> windows, Outcome outcome) {
        if (outcome != Outcome.FAILURE) {
            windows.forEach(window -> window.count--);
        }
        return Settlement.NONE;
    }

    private Window windowOf(Window[] table, String subject, int limit, Duration now) {
        int slot = Math.floorMod(ByteBuffer.wrap(hash.digest(subject)).getInt(), SLOTS);
        Window window = table[slot];
        if (window == null || window.count == 0 || now.compareTo(window.end) >= 0) {
            table[slot] = new Window(limit, now.plus(WINDOW));
        }
        return table[slot];
    }

    private static String fold(String account) {
        String normal = Normalizer.normalize(account, Normalizer.Form.NFKC);
        return normal.strip().toUpperCase(Locale.ROOT).toLowerCase(Locale.ROOT);
    }

    /** One IPv6 client has a whole /64. */
    private static String networkOf(String address) {
        if (!address.contains(":")) {
            return address;
        }
        try {
            // In brackets it is only parsed, and never looked up.
            InetAddress parsed = InetAddress.getByName("[" + address.replaceAll("[\\[\\]]|%.*", "") + "]");
            if (parsed instanceof Inet6Address) {
                return HexFormat.of().formatHex(parsed.getAddress(), 0, 8);
            }
            return parsed.getHostAddress();
        } catch (UnknownHostException notAnAddress) {
            return address;
        }
    }

    private static final class Window {

        private final int limit;
        private final Duration end;
        private int count;

        Window(int limit, Duration end) {
            this.limit = limit;
            this.end = end;
        }
    }
}
