package io.github.iplock.iplock.spring;

import io.github.iplock.iplock.Decision;
import io.github.iplock.iplock.Iplock;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Set;
import org.springframework.core.Ordered;
import org.springframework.web.filter.OncePerRequestFilter;

/** Asks iplock about every request before the application sees it, and reports the response's status. */
final class RequestFilter extends OncePerRequestFilter implements Ordered {

    /** After Spring Boot's metrics, so that they show refusals, and before sessions and Spring Security. */
    private static final int ORDER = HIGHEST_PRECEDENCE + 10;
    private static final String UNOBSERVED = RequestFilter.class.getName() + ".unobserved";

    private final Iplock iplock;
    private final Set<String> unfilteredPaths;

    RequestFilter(Iplock iplock, Set<String> unfilteredPaths) {
        this.iplock = iplock;
        this.unfilteredPaths = unfilteredPaths;
    }

    /** A failed login has been counted already, and its 401 must not count a second time. */
    static void leaveUnobserved(HttpServletRequest request) {
        request.setAttribute(UNOBSERVED, true);
    }

    @Override
    public int getOrder() {
        return ORDER;
    }

    @Override
    protected boolean shouldNotFilter(HttpServletRequest request) {
        return unfilteredPaths.contains(request.getRequestURI());
    }

    @Override
    protected void doFilterInternal(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        Decision decision = iplock.check(Visits.of(request));
        if (decision.refusal().isPresent()) {
            RefusedException.send(decision.refusal().get(), response);
            return;
        }
        decision.headers().forEach(response::setHeader);
        int status = HttpServletResponse.SC_INTERNAL_SERVER_ERROR;
        try {
            chain.doFilter(request, response);
            status = response.getStatus();
        } catch (RefusedException e) {
            RefusedException.send(e.refusal(), response);
            status = response.getStatus();
        } finally {
            if (decision.observe()) {
                observeWhenDone(request, response, status);
            }
        }
    }

    private void observeWhenDone(HttpServletRequest request, HttpServletResponse response, int status) {
        if (request.isAsyncStarted()) {
            request.getAsyncContext().addListener(new OnComplete(() -> observe(request, response.getStatus())));
        } else {
            observe(request, status);
        }
    }

    private void observe(HttpServletRequest request, int status) {
        if (request.getAttribute(UNOBSERVED) == null) {
            iplock.observe(Visits.of(request), status);
        }
    }

    private record OnComplete(Runnable action) implements AsyncListener {

        @Override
        public void onComplete(AsyncEvent event) {
            action.run();
        }

        @Override
        public void onStartAsync(AsyncEvent event) {
            event.getAsyncContext().addListener(this);
        }

        @Override
        public void onTimeout(AsyncEvent event) {
            // onComplete follows.
        }

        @Override
        public void onError(AsyncEvent event) {
            // onComplete follows.
        }
    }
}
