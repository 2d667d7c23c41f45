package io.github.iplock.iplock.spring;

import org.springframework.context.ApplicationContext;
import org.springframework.security.authentication.AuthenticationManager;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configurers.AbstractHttpConfigurer;
import org.springframework.security.web.authentication.logout.LogoutFilter;

/**
 * Spring Security finds this in spring.factories and applies it to every filter chain, before the chain's own
 * configurers. So form and Basic login are handed the guarded manager.
 */
public final class IplockSecurityConfigurer extends AbstractHttpConfigurer<IplockSecurityConfigurer, HttpSecurity> {

    @Override
    public void configure(HttpSecurity http) {
        ApplicationContext context = http.getSharedObject(ApplicationContext.class);
        AuthenticationGuard guard = context.getBeanProvider(AuthenticationGuard.class).getIfAvailable();
        AuthenticationManager manager = http.getSharedObject(AuthenticationManager.class);
        // A test slice may leave the starter out, and a chain may have no logins.
        if (guard == null || manager == null) {
            return;
        }
        http.setSharedObject(AuthenticationManager.class, guard.guard(manager));
        http.addFilterBefore(new LoginFilter(), LogoutFilter.class);
    }
}
