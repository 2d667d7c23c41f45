package io.github.iplock.iplock.spring;

import io.github.iplock.iplock.Iplock;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;

/** The guards of a servlet application. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
class ServletConfiguration {

    @Bean
    RequestFilter iplockRequestFilter(Iplock iplock, IplockProperties properties) {
        return new RequestFilter(iplock, properties.unfilteredPaths());
    }

    @Bean
    LoginGuard iplockLoginGuard(Iplock iplock) {
        return new LoginGuard(iplock);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.web.servlet.DispatcherServlet")
    static class Mvc {

        @Bean
        @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
        static RateLimitPostProcessor iplockRateLimits(ObjectProvider<Iplock> iplock, Environment environment) {
            return new RateLimitPostProcessor(iplock::getObject, environment);
        }

        @Bean
        RefusalResolver iplockRefusalResolver() {
            return new RefusalResolver();
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.security.authentication.AuthenticationManager")
    static class Security {

        @Bean
        AuthenticationGuard iplockAuthenticationGuard(LoginGuard logins, ObjectProvider<SecondFactor> secondFactor) {
            return new AuthenticationGuard(logins, secondFactor.getIfAvailable(() -> user -> false));
        }
    }
}
