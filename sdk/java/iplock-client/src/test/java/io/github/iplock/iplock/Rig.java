package io.github.iplock.iplock;

import io.github.iplock.iplock.Transport.Call;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A client on a fake clock, whose calls are recorded and can be made to fail. */
final class Rig implements Transport {

    static final Visit VISIT = Visit.from("203.0.113.7");

    final FakeScheduler clock = new FakeScheduler();
    final FakeIplock daemon = new FakeIplock();
    final Map<Call, IOException> faults = new EnumMap<>(Call.class);
    final Iplock iplock = Iplock.builder().secret("key").transport(this).build(clock);
    private final Map<Call, List<Map<String, Object>>> sent = new EnumMap<>(Call.class);

    List<Map<String, Object>> sent(Call call) {
        return sent.computeIfAbsent(call, first -> new ArrayList<>());
    }

    Attempt beginLogin() {
        return iplock.beginLogin(VISIT, "ann", "a password");
    }

    void check(int times) {
        for (int i = 0; i < times; i++) {
            iplock.check(VISIT);
        }
    }

    @Override
    public Map<String, Object> post(Call call, Map<String, Object> body) throws IOException {
        sent(call).add(new HashMap<>(body));
        if (faults.containsKey(call)) {
            throw faults.get(call);
        }
        return daemon.post(call, body);
    }
}
