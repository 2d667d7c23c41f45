package io.github.iplock.iplock;

import java.time.Duration;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The real clock. Its callers bound how many tasks wait. */
final class ThreadScheduler implements Scheduler {

    private static final int THREADS = 8;

    private final ScheduledExecutorService executor =
            new ScheduledThreadPoolExecutor(THREADS, ThreadScheduler::thread, new ThreadPoolExecutor.DiscardPolicy());

    @Override
    public Duration now() {
        return Duration.ofNanos(System.nanoTime());
    }

    @Override
    public void after(Duration delay, Runnable task) {
        executor.schedule(task, delay.toNanos(), TimeUnit.NANOSECONDS);
    }

    @Override
    public void close() {
        executor.shutdownNow();
    }

    private static Thread thread(Runnable work) {
        Thread thread = new Thread(work, "iplock");
        thread.setDaemon(true);
        return thread;
    }
}
