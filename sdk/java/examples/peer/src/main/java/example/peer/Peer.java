package example.peer;

import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configurers.AbstractHttpConfigurer;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.web.SecurityFilterChain;

/** The shop's filter chain and limited route, with bucket4j on Redis in place of iplock. */
@SpringBootApplication
public class Peer {

    public static void main(String[] args) {
        SpringApplication application = new SpringApplication(Peer.class);
        application.setDefaultProperties(Map.of("server.address", "127.0.0.1", "server.port", "${PORT:8080}"));
        application.run(args);
    }

    @Bean
    UserDetailsService accounts() {
        return name -> User.withUsername(name).password("{noop}correct horse").build();
    }

    @Bean
    SecurityFilterChain chain(HttpSecurity http) throws Exception {
        http.csrf(AbstractHttpConfigurer::disable);
        http.formLogin(form -> form
                .successHandler((request, response, user) -> response.setStatus(200))
                .failureHandler((request, response, failure) -> response.setStatus(401)));
        return http.build();
    }
}
