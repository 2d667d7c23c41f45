package io.github.iplock.iplock;

import java.time.Duration;

/** The clock and the background threads, which tests replace. */
interface Scheduler extends AutoCloseable {

    /** Time since some fixed moment. It never goes back. */
    Duration now();

    void after(Duration delay, Runnable task);

    @Override
    void close();
}
