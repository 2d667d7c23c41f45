package io.github.iplock.iplock.spring;

import io.github.iplock.iplock.Iplock;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Reports an outage as DEGRADED. Actuator leaves that status out of its total, so the application stays UP. */
@Configuration(proxyBeanMethods = false)
class HealthConfiguration {

    private static final String ENABLED = "management.health.iplock.enabled";

    private static String statusOf(Iplock iplock) {
        return iplock.isAvailable() ? "UP" : "DEGRADED";
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(org.springframework.boot.actuate.health.HealthIndicator.class)
    @ConditionalOnBooleanProperty(name = ENABLED, matchIfMissing = true)
    static class Boot3 {

        @Bean
        org.springframework.boot.actuate.health.HealthIndicator iplockHealthIndicator(Iplock iplock) {
            return () -> org.springframework.boot.actuate.health.Health.status(statusOf(iplock)).build();
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(HealthIndicator.class)
    @ConditionalOnBooleanProperty(name = ENABLED, matchIfMissing = true)
    static class Boot4 {

        @Bean
        HealthIndicator iplockHealthIndicator(Iplock iplock) {
            return () -> Health.status(statusOf(iplock)).build();
        }
    }
}
