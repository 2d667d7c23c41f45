package io.github.iplock.iplock.spring;

import io.github.iplock.iplock.Iplock;
import io.github.iplock.iplock.Stats.Event;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.Locale;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Hands the client's counts to Micrometer. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(MeterBinder.class)
class MetricsConfiguration {

    @Bean
    MeterBinder iplockMetrics(Iplock iplock) {
        return registry -> bind(iplock, registry);
    }

    private static void bind(Iplock iplock, MeterRegistry registry) {
        Gauge.builder("iplock.available", iplock, client -> client.isAvailable() ? 1 : 0)
                .description("0 while the breaker is open")
                .register(registry);
        for (Event event : Event.values()) {
            FunctionCounter.builder("iplock.events", iplock.stats(), stats -> stats.count(event))
                    .description("Decisions, failed calls and dropped reports")
                    .tag("event", event.name().toLowerCase(Locale.ROOT))
                    .register(registry);
        }
    }
}
