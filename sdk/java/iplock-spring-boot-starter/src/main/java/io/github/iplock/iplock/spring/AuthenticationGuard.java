package io.github.iplock.iplock.spring;

import io.github.iplock.iplock.Attempt;
import io.github.iplock.iplock.Outcome;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Objects;
import org.springframework.security.authentication.AuthenticationManager;
import org.springframework.security.authentication.AuthenticationServiceException;
import org.springframework.security.authentication.CredentialsExpiredException;
import org.springframework.security.authentication.ProviderNotFoundException;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.AuthenticationException;
import org.springframework.security.web.authentication.WebAuthenticationDetails;

/** Guards the passwords that an {@link AuthenticationManager} checks. */
public final class AuthenticationGuard {

    private static final String CHECKING = AuthenticationGuard.class.getName() + ".checking";

    private final LoginGuard logins;
    private final SecondFactor secondFactor;

    AuthenticationGuard(LoginGuard logins, SecondFactor secondFactor) {
        this.logins = logins;
        this.secondFactor = secondFactor;
    }

    /** Form and Basic logins are guarded already. This is for a manager that the application calls itself. */
    public AuthenticationManager guard(AuthenticationManager manager) {
        return login -> login instanceof UsernamePasswordAuthenticationToken
                ? authenticateOnce(manager, login)
                : manager.authenticate(login);
    }

    /** A guarded manager can be the parent of another, and the password must count once. */
    private Authentication authenticateOnce(AuthenticationManager manager, Authentication login) {
        HttpServletRequest request = Exchange.required().request();
        if (request.getAttribute(CHECKING) != null) {
            return manager.authenticate(login);
        }
        request.setAttribute(CHECKING, true);
        try (Attempt attempt = logins.beginLogin(login.getName(), guessOf(login))) {
            return authenticate(manager, login, attempt);
        } finally {
            request.removeAttribute(CHECKING);
        }
    }

    /**
     * An application's own token or details may hold a code. Each guess at that would pass for a repeat of the
     * password, and count once, so such a login has no fingerprint.
     */
    private static String guessOf(Authentication login) {
        Object details = login.getDetails();
        boolean isPasswordAlone = login.getClass() == UsernamePasswordAuthenticationToken.class
                && (details == null || details.getClass() == WebAuthenticationDetails.class);
        return isPasswordAlone ? Objects.toString(login.getCredentials(), "") : null;
    }

    private Authentication authenticate(AuthenticationManager manager, Authentication login, Attempt attempt) {
        try {
            Authentication user = manager.authenticate(login);
            logins.settle(attempt, outcomeOf(user));
            return user;
        } catch (AuthenticationException e) {
            logins.settle(attempt, outcomeOf(e));
            throw e;
        }
    }

    private Outcome outcomeOf(Authentication user) {
        if (user == null) {
            return Outcome.FAILURE;
        }
        return secondFactor.isRequired(user) ? Outcome.PARTIAL : Outcome.SUCCESS;
    }

    private static Outcome outcomeOf(AuthenticationException failure) {
        if (failure instanceof AuthenticationServiceException || failure instanceof ProviderNotFoundException) {
            return Outcome.CANCEL;
        }
        // Spring Security says that only of a right password.
        return failure instanceof CredentialsExpiredException ? Outcome.PARTIAL : Outcome.FAILURE;
    }
}
