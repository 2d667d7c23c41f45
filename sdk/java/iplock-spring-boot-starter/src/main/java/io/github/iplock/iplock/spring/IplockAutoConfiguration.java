package io.github.iplock.iplock.spring;

import io.github.iplock.iplock.Iplock;
import io.github.iplock.iplock.Transport;
import java.util.Map;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;

/** Makes the client from the properties, and brings in the rest of the starter. */
@AutoConfiguration
@EnableConfigurationProperties(IplockProperties.class)
@Import({ServletConfiguration.class, TomcatConfiguration.class, HealthConfiguration.class, MetricsConfiguration.class})
public class IplockAutoConfiguration {

    @Bean
    @ConditionalOnMissingBean
    Iplock iplock(IplockProperties properties, ObjectProvider<Transport> transport) {
        Iplock.Builder builder = Iplock.builder()
                .url(properties.url())
                .apiToken(properties.apiToken())
                .secret(properties.secret())
                .timeout(properties.timeout())
                .attemptTimeout(properties.attemptTimeout())
                .loginScene(properties.loginScene())
                .codeScene(properties.codeScene());
        transport.ifAvailable(builder::transport);
        if (!properties.enabled()) {
            LogFactory.getLog(Iplock.class).warn("iplock.enabled is false, so nothing is guarded");
            builder.transport((call, body) -> Map.of("verdict", "allow"));
        }
        return builder.build();
    }
}
