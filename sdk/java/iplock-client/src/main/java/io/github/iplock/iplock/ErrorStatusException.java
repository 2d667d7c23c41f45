package io.github.iplock.iplock;

import java.io.IOException;

/** The daemon has answered 401, 404, 5xx or the like, so it has begun nothing. */
final class ErrorStatusException extends IOException {

    private static final long serialVersionUID = 1L;

    ErrorStatusException(String detail) {
        super(detail);
    }
}
