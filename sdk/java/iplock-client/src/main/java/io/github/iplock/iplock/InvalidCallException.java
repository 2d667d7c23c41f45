package io.github.iplock.iplock;

import java.io.IOException;

/** The daemon has answered 400, 413 or 422. It is up, and the same call would fail again. */
public final class InvalidCallException extends IOException {

    private static final long serialVersionUID = 1L;

    private final boolean sent;

    public InvalidCallException(String detail) {
        this(detail, true);
    }

    private InvalidCallException(String detail, boolean sent) {
        super(detail);
        this.sent = sent;
    }

    /** For a call that the client holds back, which says nothing of whether the daemon is up. */
    static InvalidCallException unsent(String detail) {
        return new InvalidCallException(detail, false);
    }

    boolean wasSent() {
        return sent;
    }
}
