package io.github.iplock.iplock.spring;

import io.github.iplock.iplock.FakeIplock;
import io.github.iplock.iplock.Transport;
import io.github.iplock.iplock.Transport.Call;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

/** Records the calls to the fake, and asks for every response's status. */
final class RecordingTransport implements Transport {

    private final FakeIplock fake;
    private final List<Map.Entry<Call, Map<String, Object>>> sent = new CopyOnWriteArrayList<>();

    RecordingTransport(FakeIplock fake) {
        this.fake = fake;
    }

    List<Map<String, Object>> sent(Call call) {
        return sent.stream().filter(one -> one.getKey() == call).map(Map.Entry::getValue).toList();
    }

    void clear() {
        sent.clear();
    }

    @Override
    public Map<String, Object> post(Call call, Map<String, Object> body) throws IOException {
        sent.add(Map.entry(call, body));
        Map<String, Object> answer = new HashMap<>(fake.post(call, body));
        answer.put("observe", true);
        answer.put("flags", List.of("new_client"));
        answer.put("headers", Map.of("X-Scene", body.getOrDefault("scene", "none")));
        return answer;
    }
}
