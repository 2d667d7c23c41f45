package io.github.iplock.iplock;

import java.lang.System.Logger.Level;
import java.time.Duration;

/** Keeps requests from waiting for a daemon that does not answer. */
final class Breaker {

    private static final int FAILURES_TO_OPEN = 3;
    private static final Duration PROBE_EVERY = Duration.ofSeconds(5);

    private final Scheduler clock;
    private volatile int failures;
    private Duration nextProbe = Duration.ZERO;

    Breaker(Scheduler clock) {
        this.clock = clock;
    }

    boolean isOpen() {
        return failures >= FAILURES_TO_OPEN;
    }

    boolean admitsCall() {
        return !isOpen() || takeProbe();
    }

    void succeeded() {
        if (failures > 0) {
            close();
        }
    }

    synchronized void failed(Exception cause) {
        if (isOpen()) {
            return;
        }
        failures++;
        if (isOpen()) {
            nextProbe = clock.now().plus(PROBE_EVERY);
            Iplock.LOG.log(Level.WARNING, "iplock is unavailable, so requests are let through"
                    + " and logins are held to the local limiter: " + cause);
        }
    }

    /** The call that was admitted has not been made, so the next one probes. */
    synchronized void returnProbe() {
        nextProbe = clock.now();
    }

    private synchronized boolean takeProbe() {
        Duration now = clock.now();
        if (now.compareTo(nextProbe) < 0) {
            return false;
        }
        nextProbe = now.plus(PROBE_EVERY);
        return true;
    }

    private synchronized void close() {
        if (isOpen()) {
            Iplock.LOG.log(Level.INFO, "iplock is available again");
        }
        failures = 0;
    }
}
