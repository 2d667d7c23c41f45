package io.github.iplock.iplock.spring;

import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Stands before Spring Security's login filters: it lets the guard find the request, and sends its refusals. */
final class LoginFilter extends HttpFilter {

    private static final long serialVersionUID = 1L;

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        try {
            if (Exchange.current().isPresent()) {
                chain.doFilter(request, response);
            } else {
                exposeRequest(request, response, chain);
            }
        } catch (RefusedException e) {
            RefusedException.send(e.refusal(), response);
        }
    }

    /** Spring Boot does that, but not under {@code @EnableWebMvc}. */
    private static void exposeRequest(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        RequestAttributes outer = RequestContextHolder.getRequestAttributes();
        ServletRequestAttributes attributes = new ServletRequestAttributes(request, response);
        RequestContextHolder.setRequestAttributes(attributes);
        try {
            chain.doFilter(request, response);
        } finally {
            RequestContextHolder.setRequestAttributes(outer);
            attributes.requestCompleted();
        }
    }
}
