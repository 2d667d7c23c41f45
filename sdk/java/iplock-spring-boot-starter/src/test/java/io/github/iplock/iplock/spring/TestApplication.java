package io.github.iplock.iplock.spring;

import io.github.iplock.iplock.FakeIplock;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.Primary;
import org.springframework.security.authentication.AuthenticationManager;
import org.springframework.security.authentication.ProviderManager;
import org.springframework.security.authentication.dao.DaoAuthenticationProvider;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configurers.AbstractHttpConfigurer;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetails;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.servlet.config.annotation.EnableWebMvc;

/** Under {@code @EnableWebMvc}, where Spring Boot does least for the starter. */
@SpringBootConfiguration
@EnableAutoConfiguration
@EnableWebMvc
@Import(TestRoutes.class)
class TestApplication {

    @Bean
    @Primary
    RecordingTransport recorder(FakeIplock fake) {
        return new RecordingTransport(fake);
    }

    @Bean
    SecondFactor secondFactor() {
        return user -> "careful".equals(user.getName());
    }

    /** It is also the parent of the filter chain's manager, which is guarded too. */
    @Bean
    AuthenticationManager manager(AuthenticationGuard guard) {
        return guard.guard(new ProviderManager(new DaoAuthenticationProvider(TestApplication::user)));
    }

    @Bean
    SecurityFilterChain chain(HttpSecurity http) throws Exception {
        http.csrf(AbstractHttpConfigurer::disable);
        http.httpBasic(Customizer.withDefaults());
        http.formLogin(Customizer.withDefaults());
        return http.build();
    }

    private static UserDetails user(String name) {
        if ("broken".equals(name)) {
            throw new IllegalStateException("The database is down");
        }
        return User.withUsername(name).password("{noop}right").credentialsExpired("expired".equals(name)).build();
    }
}
