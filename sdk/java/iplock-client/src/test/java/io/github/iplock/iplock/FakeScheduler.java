package io.github.iplock.iplock;

import java.time.Duration;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Queue;

/** A clock that moves when it is told to, and runs what is due on the test's thread. */
final class FakeScheduler implements Scheduler {

    private final Queue<Task> tasks = new PriorityQueue<>(Comparator.comparing(Task::due));
    private Duration now = Duration.ZERO;

    void advance(Duration span) {
        Duration end = now.plus(span);
        while (!tasks.isEmpty() && tasks.peek().due().compareTo(end) <= 0) {
            Task task = tasks.remove();
            now = task.due();
            task.work().run();
        }
        now = end;
    }

    @Override
    public Duration now() {
        return now;
    }

    @Override
    public void after(Duration delay, Runnable task) {
        tasks.add(new Task(now.plus(delay), task));
    }

    @Override
    public void close() {
        tasks.clear();
    }

    private record Task(Duration due, Runnable work) {
    }
}
