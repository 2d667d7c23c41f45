package io.github.iplock.iplock.spring;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.iplock.iplock.FakeIplock;
import io.github.iplock.iplock.Iplock;
import io.github.iplock.iplock.Visit;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.ClassPathResource;

class AutoConfigurationTest {

    private final WebApplicationContextRunner application = new WebApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(IplockAutoConfiguration.class));

    @Test
    void readsTheEnvironmentAndPrintsNoSecret() {
        Map<String, Object> variables =
                Map.of("IPLOCK_URL", "http://127.0.0.1:1", "IPLOCK_API_TOKEN", "hush1", "IPLOCK_SECRET", "hush2");
        SystemEnvironmentPropertySource source = new SystemEnvironmentPropertySource("systemEnvironment", variables);

        application
                .withInitializer(context -> context.getEnvironment().getPropertySources().addFirst(source))
                .run(context -> {
                    IplockProperties properties = context.getBean(IplockProperties.class);
                    assertThat(properties.url()).hasPort(1);
                    assertThat(properties.apiToken()).isEqualTo("hush1");
                    assertThat(properties.secret()).isEqualTo("hush2");
                    assertThat(properties.toString()).doesNotContain("hush");
                });
    }

    @Test
    void describesItsPropertiesToEditors() throws IOException {
        ClassPathResource metadata = new ClassPathResource("META-INF/spring-configuration-metadata.json");

        assertThat(metadata.getContentAsString(StandardCharsets.UTF_8))
                .contains("iplock.api-token", "Where the daemon listens.");
    }

    @Test
    void asksNobodyWhenItIsDisabled() {
        application.withBean(FakeIplock.class).withPropertyValues("iplock.enabled=false").run(context -> {
            context.getBean(FakeIplock.class).ban("192.0.2.1");
            assertThat(context.getBean(Iplock.class).check(Visit.from("192.0.2.1")).refusal()).isEmpty();
        });
    }

    @Test
    void filtersWithoutSecurityOrMicrometer() {
        application
                .withClassLoader(new FilteredClassLoader("org.springframework.security", "io.micrometer.core"))
                .run(context -> assertThat(context)
                        .hasSingleBean(RequestFilter.class)
                        .doesNotHaveBean("iplockAuthenticationGuard")
                        .doesNotHaveBean("iplockMetrics"));
    }

    @ParameterizedTest
    @ValueSource(classes = {ZeroLimit.class, FinalMethod.class, ByAndKey.class, OddScene.class})
    void aMistakeInALimitStopsTheStart(Class<?> controller) {
        application.withBean(controller).run(context ->
                assertThat(context).getFailure().hasMessageContaining("@RateLimit on"));
    }

    static class ZeroLimit {
        @RateLimit(limit = "0")
        void route() {
        }
    }

    static class FinalMethod {
        @RateLimit(limit = "1")
        final void route() {
        }
    }

    static class ByAndKey {
        @RateLimit(limit = "1", by = RateLimit.By.USER, key = "#id")
        void route() {
        }
    }

    static class OddScene {
        @RateLimit(limit = "1", scene = "a b")
        void route() {
        }
    }
}
