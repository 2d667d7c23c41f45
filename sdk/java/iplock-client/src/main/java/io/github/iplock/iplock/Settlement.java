package io.github.iplock.iplock;

import java.util.List;
import java.util.Optional;

/**
 * What the daemon says at the end of a login.
 *
 * @param setCookie a {@code Set-Cookie} header, by which this device gets in while its account is under attack
 * @param flags such as {@code new_client} or {@code suspect}
 */
public record Settlement(Optional<String> setCookie, List<String> flags) {

    static final Settlement NONE = new Settlement(Optional.empty(), List.of());

    /** Leaves out the cookie. */
    @Override
    public String toString() {
        return "Settlement" + flags;
    }
}
