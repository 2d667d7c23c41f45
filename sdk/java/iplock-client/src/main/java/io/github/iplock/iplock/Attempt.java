package io.github.iplock.iplock;

import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;

/** One guess at a password or a code. Open it in a {@code try}, so that a check that throws is cancelled. */
public final class Attempt implements AutoCloseable {

    private final Optional<Refusal> refusal;
    private final Function<Outcome, Settlement> settler;
    private final AtomicBoolean settled = new AtomicBoolean();

    private Attempt(Optional<Refusal> refusal, Function<Outcome, Settlement> settler) {
        this.refusal = refusal;
        this.settler = settler;
    }

    static Attempt allowed(Function<Outcome, Settlement> settler) {
        return new Attempt(Optional.empty(), settler);
    }

    static Attempt refused(Refusal refusal) {
        return new Attempt(Optional.of(refusal), outcome -> Settlement.NONE);
    }

    /** If there is one, send it and do not check the password. */
    public Optional<Refusal> refusal() {
        return refusal;
    }

    /** Reports how the check ended. Call it before answering the client. Only the first call counts. */
    public Settlement settle(Outcome outcome) {
        return settled.getAndSet(true) ? Settlement.NONE : settler.apply(outcome);
    }

    /** Cancels the attempt, unless it has been settled. */
    @Override
    public void close() {
        settle(Outcome.CANCEL);
    }
}
