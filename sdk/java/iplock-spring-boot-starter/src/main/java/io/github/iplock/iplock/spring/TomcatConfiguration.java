package io.github.iplock.iplock.spring;

import jakarta.servlet.ServletException;
import java.io.IOException;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.valves.ValveBase;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.web.embedded.tomcat.ConfigurableTomcatWebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;

/**
 * Reads each request before Tomcat's RemoteIpValve rewrites its address and its X-Forwarded-For.
 * Spring Boot turns that valve on by itself in Kubernetes, and it trusts every private address.
 */
@Configuration(proxyBeanMethods = false)
class TomcatConfiguration {

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnClass({ValveBase.class, ConfigurableTomcatWebServerFactory.class})
    static class Boot3 {

        @Bean
        @Order(Ordered.HIGHEST_PRECEDENCE)
        WebServerFactoryCustomizer<ConfigurableTomcatWebServerFactory> iplockValve() {
            return factory -> factory.addEngineValves(new FirstValve());
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnClass({ValveBase.class, org.springframework.boot.tomcat.ConfigurableTomcatWebServerFactory.class})
    static class Boot4 {

        @Bean
        @Order(Ordered.HIGHEST_PRECEDENCE)
        WebServerFactoryCustomizer<org.springframework.boot.tomcat.ConfigurableTomcatWebServerFactory> iplockValve() {
            return factory -> factory.addEngineValves(new FirstValve());
        }
    }

    private static final class FirstValve extends ValveBase {

        FirstValve() {
            super(true);
        }

        @Override
        public void invoke(Request request, Response response) throws IOException, ServletException {
            Visits.of(request);
            getNext().invoke(request, response);
        }
    }
}
