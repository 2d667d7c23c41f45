package example.shop;

import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;

/** A shop with a login, a second factor, a password reset and a limited route. It builds on Boot 3.5 and on Boot 4. */
@SpringBootApplication
public class Shop {

    public static void main(String[] args) {
        SpringApplication application = new SpringApplication(Shop.class);
        application.setDefaultProperties(Map.of("server.address", "127.0.0.1", "server.port", "${PORT:8080}"));
        application.run(args);
    }
}
