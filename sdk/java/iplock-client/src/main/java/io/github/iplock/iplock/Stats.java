package io.github.iplock.iplock;

import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;

/** Counts what a client has done since its start, for any metrics library. */
public final class Stats {

    private final Map<Event, LongAdder> counts = new EnumMap<>(Event.class);

    Stats() {
        for (Event event : Event.values()) {
            counts.put(event, new LongAdder());
        }
    }

    public long count(Event event) {
        return counts.get(event).sum();
    }

    void add(Event event) {
        add(event, 1);
    }

    void add(Event event, int times) {
        counts.get(event).add(times);
    }

    /** What is counted. */
    public enum Event {
        /** The daemon allowed a request or a login. */
        ALLOWED,
        /** The daemon refused one. */
        REFUSED,
        /** One was refused because the call about it was invalid. */
        INVALID,
        /** A request was let through, or a login passed the local limiter, without the daemon. */
        ALLOWED_LOCALLY,
        /** The local limiter refused a login. */
        REFUSED_LOCALLY,
        /** A call got no usable answer. */
        CALL_FAILED,
        /** A response's status or a login's outcome never reached the daemon. */
        DROPPED
    }
}
