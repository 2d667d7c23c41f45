package example.peer;

import io.github.bucket4j.BucketConfiguration;
import io.github.bucket4j.ConsumptionProbe;
import io.github.bucket4j.distributed.ExpirationAfterWriteStrategy;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import io.github.bucket4j.redis.lettuce.Bucket4jLettuce;
import io.lettuce.core.RedisClient;
import jakarta.servlet.http.HttpServletRequest;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

@RestController
class Orders {

    private static final Duration WINDOW = Duration.ofMinutes(1);

    private final ProxyManager<byte[]> buckets;
    private final BucketConfiguration configuration;

    Orders(@Value("${REDIS_URL}") String redisUrl, @Value("${ORDERS_LIMIT:3}") int limit) {
        this.buckets = Bucket4jLettuce.casBasedBuilder(RedisClient.create(redisUrl))
                .expirationAfterWrite(ExpirationAfterWriteStrategy.basedOnTimeForRefillingBucketUpToMax(WINDOW))
                .build();
        this.configuration = BucketConfiguration.builder()
                .addLimit(bandwidth -> bandwidth.capacity(limit).refillGreedy(limit, WINDOW))
                .build();
    }

    @GetMapping("/orders/{id}")
    ResponseEntity<String> order(@PathVariable long id, HttpServletRequest request) {
        byte[] key = ("orders:" + request.getRemoteAddr()).getBytes(StandardCharsets.UTF_8);
        ConsumptionProbe probe = buckets.getProxy(key, () -> configuration).tryConsumeAndReturnRemaining(1);
        if (!probe.isConsumed()) {
            return ResponseEntity.status(HttpStatus.TOO_MANY_REQUESTS).build();
        }
        return ResponseEntity.ok()
                .header("X-RateLimit-Remaining", Long.toString(probe.getRemainingTokens()))
                .body("Order " + id + "\n");
    }
}
