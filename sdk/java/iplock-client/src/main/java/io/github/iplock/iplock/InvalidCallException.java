package io.github.iplock.iplock;

import java.io.IOException;

/** The daemon has answered 400, 413 or 422. It is up, and the same call would fail again. */
public final class InvalidCallException extends IOException {

    private static final long serialVersionUID = 1L;

    public InvalidCallException(String detail) {
        super(detail);
    }
}
