package io.github.iplock.iplock.spring;

import java.net.URI;
import java.time.Duration;
import java.util.Set;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The settings under {@code iplock}.
 *
 * @param enabled Whether to guard anything. When false, the beans stay and every request is allowed.
 * @param url Where the daemon listens.
 * @param apiToken The daemon's IPLOCK_API_TOKEN.
 * @param secret Key of password fingerprints, the same in all of the application's processes. Random if empty.
 * @param timeout Timeout of every call but the one that begins an attempt.
 * @param attemptTimeout Timeout of the call that begins an attempt. Keep it over the scene's busy_wait.
 * @param loginScene Scene of the policy that counts wrong passwords.
 * @param codeScene Scene of the policy that counts wrong second factors.
 * @param unfilteredPaths Exact paths that the request filter leaves alone, such as those of health probes.
 */
@ConfigurationProperties("iplock")
public record IplockProperties(
        @DefaultValue("true") boolean enabled,
        @DefaultValue("http://127.0.0.1:8470") URI url,
        @DefaultValue("") String apiToken,
        @DefaultValue("") String secret,
        @DefaultValue("1s") Duration timeout,
        @DefaultValue("3s") Duration attemptTimeout,
        @DefaultValue("login") String loginScene,
        @DefaultValue("code") String codeScene,
        @DefaultValue Set<String> unfilteredPaths) {

    /** Leaves out the secrets. */
    @Override
    public String toString() {
        return "IplockProperties[url=" + url + "]";
    }
}
