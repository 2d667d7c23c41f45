package example.shop;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.security.authentication.AuthenticationServiceException;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configurers.AbstractHttpConfigurer;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.AuthenticationException;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.context.HttpSessionSecurityContextRepository;

/** A form login that answers with statuses. It does not mention iplock, and is guarded all the same. */
@Configuration
class Security {

    /** The session's attribute for a user who has given the password, and not yet the code. */
    static final String PENDING = "pending";

    private final Accounts accounts;

    Security(Accounts accounts) {
        this.accounts = accounts;
    }

    @Bean
    SecurityFilterChain chain(HttpSecurity http) throws Exception {
        // So that curl can log in. Keep it on where browsers do.
        http.csrf(AbstractHttpConfigurer::disable);
        http.formLogin(form -> form.successHandler(this::succeed).failureHandler(this::fail));
        return http.build();
    }

    private void succeed(HttpServletRequest request, HttpServletResponse response, Authentication user) {
        if (accounts.isRequired(user)) {
            request.getSession().removeAttribute(HttpSessionSecurityContextRepository.SPRING_SECURITY_CONTEXT_KEY);
            request.getSession().setAttribute(PENDING, user);
            response.setStatus(HttpServletResponse.SC_ACCEPTED);
        }
    }

    private void fail(HttpServletRequest request, HttpServletResponse response, AuthenticationException failure) {
        response.setStatus(failure instanceof AuthenticationServiceException ? 500 : 401);
    }
}
