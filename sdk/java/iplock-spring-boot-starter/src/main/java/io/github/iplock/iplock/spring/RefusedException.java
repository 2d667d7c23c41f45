package io.github.iplock.iplock.spring;

import io.github.iplock.iplock.Refusal;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.nio.charset.StandardCharsets;

/** iplock has refused a login or a request. Let it pass, and the starter sends the refusal. */
public final class RefusedException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    private final transient Refusal refusal;

    RefusedException(Refusal refusal) {
        // No stack trace: under attack there are many.
        super("iplock has refused the request with " + refusal.status(), null, false, false);
        this.refusal = refusal;
    }

    public Refusal refusal() {
        return refusal;
    }

    static void send(Refusal refusal, HttpServletResponse response) throws IOException {
        response.setStatus(refusal.status());
        refusal.headers().forEach((name, value) -> setHeader(response, name, value));
        response.getOutputStream().write(refusal.body().getBytes(StandardCharsets.UTF_8));
    }

    private static void setHeader(HttpServletResponse response, String name, String value) {
        // These may stand beside the application's, such as its session cookie and its Vary for CORS.
        if ("Set-Cookie".equalsIgnoreCase(name) || "Vary".equalsIgnoreCase(name)) {
            response.addHeader(name, value);
        } else {
            response.setHeader(name, value);
        }
    }
}
