package io.github.iplock.iplock.spring;

import io.github.iplock.iplock.Visit;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.springframework.util.StringUtils;

/** Turns a servlet's request into what the plain client takes. */
public final class Visits {

    private static final String ATTRIBUTE = Visit.class.getName();
    private static final String UNIX_SOCKET = "@";

    private Visits() {
    }

    /** The request as it arrived, before any filter rewrote it. */
    public static Visit of(HttpServletRequest request) {
        remember(request);
        return (Visit) request.getAttribute(ATTRIBUTE);
    }

    static void remember(HttpServletRequest request) {
        if (request.getAttribute(ATTRIBUTE) == null) {
            request.setAttribute(ATTRIBUTE, read(unwrap(request)));
        }
    }

    static String addressOf(HttpServletRequest request) {
        String address = request.getRemoteAddr();
        return StringUtils.hasText(address) ? address : UNIX_SOCKET;
    }

    private static HttpServletRequest unwrap(HttpServletRequest request) {
        if (request instanceof HttpServletRequestWrapper wrapper) {
            return unwrap((HttpServletRequest) wrapper.getRequest());
        }
        return request;
    }

    private static Visit read(HttpServletRequest request) {
        Map<String, List<String>> headers = new HashMap<>();
        for (String name : Collections.list(request.getHeaderNames())) {
            headers.put(name.toLowerCase(Locale.ROOT), Collections.list(request.getHeaders(name)));
        }
        String query = request.getQueryString();
        String path = query == null ? request.getRequestURI() : request.getRequestURI() + "?" + query;
        String host = Objects.requireNonNullElse(request.getHeader("Host"), request.getServerName());
        return new Visit(addressOf(request), headers, request.getMethod(), path, host, request.isSecure());
    }
}
