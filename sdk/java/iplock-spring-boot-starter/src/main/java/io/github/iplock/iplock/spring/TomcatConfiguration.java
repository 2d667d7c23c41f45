package io.github.iplock.iplock.spring;

import org.apache.catalina.Valve;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.tomcat.TomcatConnectorCustomizer;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Installs the {@link FirstValve}, through an interface that Boot 4 has moved. */
@Configuration(proxyBeanMethods = false)
class TomcatConfiguration {

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnClass({Valve.class, org.springframework.boot.web.embedded.tomcat.TomcatConnectorCustomizer.class})
    static class Boot3 {

        @Bean
        org.springframework.boot.web.embedded.tomcat.TomcatConnectorCustomizer iplockValve() {
            return FirstValve::install;
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnClass({Valve.class, TomcatConnectorCustomizer.class})
    static class Boot4 {

        @Bean
        TomcatConnectorCustomizer iplockValve() {
            return FirstValve::install;
        }
    }
}
