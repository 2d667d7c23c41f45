package io.github.iplock.iplock;

import java.util.Locale;

/** How the check of a password or a code ended. */
public enum Outcome {
    /** It was right. */
    SUCCESS,
    /** It was wrong. */
    FAILURE,
    /** It was right, and a second factor is to come. */
    PARTIAL,
    /** It was never checked. */
    CANCEL;

    String wireName() {
        return name().toLowerCase(Locale.ROOT);
    }
}
