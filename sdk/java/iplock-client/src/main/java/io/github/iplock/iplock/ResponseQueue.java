package io.github.iplock.iplock;

import io.github.iplock.iplock.Stats.Event;
import io.github.iplock.iplock.Transport.Call;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;

/** Tells the daemon the statuses of responses, in order and in batches, so that no request waits for that. */
final class ResponseQueue {

    private static final int CAPACITY = 5000;
    private static final int BATCH = 500;
    private static final Duration DELAY = Duration.ofMillis(50);

    private final Daemon daemon;
    private final Scheduler scheduler;
    private final Stats stats;
    private final BlockingQueue<Map<String, Object>> waiting = new ArrayBlockingQueue<>(CAPACITY);
    private final AtomicBoolean sending = new AtomicBoolean();

    ResponseQueue(Daemon daemon, Scheduler scheduler, Stats stats) {
        this.daemon = daemon;
        this.scheduler = scheduler;
        this.stats = stats;
    }

    void add(Visit visit, int status) {
        Map<String, Object> response = visit.toBody();
        response.put("status", status);
        if (!waiting.offer(response)) {
            stats.add(Event.DROPPED);
        }
        sendSoon();
    }

    private void sendSoon() {
        if (!waiting.isEmpty() && sending.compareAndSet(false, true)) {
            scheduler.after(DELAY, this::sendAll);
        }
    }

    private void sendAll() {
        try {
            do {
                sendBatch();
            } while (waiting.size() >= BATCH);
        } finally {
            sending.set(false);
            sendSoon();
        }
    }

    private void sendBatch() {
        List<Map<String, Object>> batch = new ArrayList<>();
        waiting.drainTo(batch, BATCH);
        try {
            daemon.call(Call.RESPONSES, Map.of("responses", batch));
        } catch (IOException e) {
            // Sent again, they might count twice.
            stats.add(Event.DROPPED, batch.size());
        }
    }
}
