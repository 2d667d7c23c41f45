package io.github.iplock.iplock;

import io.github.iplock.iplock.Stats.Event;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Semaphore;

/** Sends calls again in the background, with growing pauses. */
final class Retries {

    private static final int MAX_WAITING = 1000;
    /** The daemon remembers an attempt's id for 30 s. */
    private static final Duration GIVE_UP_AFTER = Duration.ofSeconds(25);
    private static final Duration FIRST_PAUSE = Duration.ofMillis(500);

    private final Scheduler scheduler;
    private final Stats stats;
    private final Semaphore room = new Semaphore(MAX_WAITING);

    Retries(Scheduler scheduler, Stats stats) {
        this.scheduler = scheduler;
        this.stats = stats;
    }

    /** Runs the job until it succeeds, at most {@code tries} times and for 25 s after {@code firstSent}. */
    void add(Duration firstSent, int tries, Job job) {
        if (!room.tryAcquire()) {
            stats.add(Event.DROPPED);
            return;
        }
        new Retry(job, firstSent.plus(GIVE_UP_AFTER), tries).schedule();
    }

    interface Job {
        void run() throws IOException;
    }

    private final class Retry {

        private final Job job;
        private final Duration deadline;
        private int triesLeft;
        private Duration pause = FIRST_PAUSE;

        Retry(Job job, Duration deadline, int tries) {
            this.job = job;
            this.deadline = deadline;
            this.triesLeft = tries;
        }

        void schedule() {
            // The last pause is cut short, so that the job uses all of its time.
            Duration left = deadline.minus(scheduler.now()).minus(FIRST_PAUSE);
            if (triesLeft == 0 || left.compareTo(Duration.ZERO) <= 0) {
                giveUp();
                return;
            }
            scheduler.after(pause.compareTo(left) < 0 ? pause : left, this::run);
        }

        private void run() {
            if (scheduler.now().compareTo(deadline) > 0) {
                giveUp();
                return;
            }
            try {
                job.run();
                room.release();
            } catch (InvalidCallException e) {
                giveUp();
            } catch (IOException e) {
                triesLeft--;
                pause = pause.multipliedBy(3);
                schedule();
            }
        }

        private void giveUp() {
            stats.add(Event.DROPPED);
            room.release();
        }
    }
}
