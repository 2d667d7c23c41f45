package io.github.iplock.iplock.spring;

import io.github.iplock.iplock.Visit;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.Optional;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** The request that this thread serves, and its response. */
record Exchange(HttpServletRequest request, HttpServletResponse response) {

    static Optional<Exchange> current() {
        if (RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes attributes
                && attributes.getResponse() != null) {
            return Optional.of(new Exchange(attributes.getRequest(), attributes.getResponse()));
        }
        return Optional.empty();
    }

    static Exchange required() {
        return current().orElseThrow(() -> new IllegalStateException("iplock needs the thread that serves a request"));
    }

    /** Behind a proxy, the local limiter would otherwise count all clients as one. */
    Visit loginVisit() {
        return Visits.of(request).withAddress(Visits.addressOf(request));
    }
}
