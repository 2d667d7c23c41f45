package io.github.iplock.iplock.spring;

import org.springframework.security.core.Authentication;

/**
 * A bean of this type says who has a second factor. Their right password earns no device cookie
 * until {@link LoginGuard#checkCode} succeeds. Asking for the code is up to the application.
 */
@FunctionalInterface
public interface SecondFactor {

    boolean isRequired(Authentication user);
}
