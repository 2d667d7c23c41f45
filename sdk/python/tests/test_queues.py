import threading

from iplock import Visit, metrics
from iplock.pump import Pump
from iplock.responses import Responses
from iplock.wire import RESPONSES, SETTLE, Call, Unavailable

VISIT = Visit("192.0.2.1")


def test_responses_go_in_order_in_batches_and_the_excess_is_dropped(rig):
    for status in range(5003):
        rig.link.responses.add(VISIT, status)
    rig.link.responses.send_due()
    batches = [body["responses"] for body in rig.sent(RESPONSES)]
    assert [len(batch) for batch in batches] == [500] * 10
    assert [entry["status"] for batch in batches for entry in batch] == list(range(5000))
    assert metrics.counts["response_dropped"] == 3


def test_big_headers_overfill_neither_the_queue_nor_a_call(rig):
    for _ in range(500):
        rig.link.responses.add(Visit("192.0.2.1", {"padding": ["x" * 100_000]}), 404)
    assert len(rig.link.responses) < 400
    rig.link.responses.send_due()
    assert max(len(call.body) for call in rig.calls) < 8 << 20


def test_a_failed_batch_is_not_sent_again(rig):
    rig.faults[RESPONSES] = Unavailable()
    rig.link.responses.add(VISIT, 404)
    rig.link.responses.send_due()
    assert len(rig.link.responses) == 0
    assert metrics.counts["response_dropped"] == 1


def test_at_most_a_thousand_retries_wait(rig):
    for _ in range(1002):
        rig.link.retries.repeat(Call(SETTLE, b"{}"))
    assert len(rig.link.retries) == 1000
    assert metrics.counts["retry_dropped"] == 2


def test_a_pump_ends_when_idle_and_starts_again():
    senders = []
    was_sent = threading.Semaphore(0)

    def send(call):
        senders.append(threading.current_thread())
        was_sent.release()

    responses = Responses(send, Pump(threads=1).wake)
    for _ in range(2):
        responses.add(VISIT, 200)
        assert was_sent.acquire(timeout=60)
        senders[-1].join(timeout=60)
        assert not senders[-1].is_alive()
