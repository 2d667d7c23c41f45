package io.github.iplock.iplock;

import java.io.IOException;
import java.util.Map;

/** The way to the daemon: HTTP, or {@link FakeIplock} in a test. */
public interface Transport extends AutoCloseable {

    /**
     * Makes one call, and never repeats it.
     *
     * @throws InvalidCallException if the daemon finds the call invalid or too large
     * @throws java.net.ConnectException if the call certainly did not arrive
     * @throws IOException if there is no usable answer for any other reason
     */
    Map<String, Object> post(Call call, Map<String, Object> body) throws IOException;

    @Override
    default void close() {
    }

    /** The calls of the daemon's HTTP API that this client makes. */
    enum Call {
        CHECK("/v1/check"),
        BEGIN("/v1/attempts"),
        SETTLE("/v1/attempts/settle"),
        RESPONSES("/v1/responses"),
        RESET("/v1/reset");

        private final String path;

        Call(String path) {
            this.path = path;
        }

        public String path() {
            return path;
        }
    }
}
