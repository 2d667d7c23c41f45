package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	callers  = 64
	subjects = 10_000
	// One call in sampleEvery is timed, so that reading the clock does not weigh on a fast contender.
	sampleEvery = 16
)

// contender decides for the subject with the given number, and reports whether the answer was the expected one.
type contender struct {
	name     string
	subjects int
	decide   func(subject int) bool
}

// turn is one measurement, or the medians of several.
type turn struct {
	rate, median, p99, redisCPU, allocations float64
	rates, medians                           []float64 // of each turn
	calls, wrong                             int64
}

// drive runs callers flat out. A wrong answer, such as one given in an outage, does not count as a decision.
func (l *lab) drive(c contender, callers int, length time.Duration) (t turn) {
	var stop atomic.Bool
	var running sync.WaitGroup
	var mu sync.Mutex
	var waits []float64
	var before, after runtime.MemStats
	buffers := make([][]float64, callers)
	for i := range buffers {
		buffers[i] = make([]float64, 0, 200_000/callers)
	}
	runtime.GC()
	cpu := l.info("used_cpu_sys", "used_cpu_user")
	runtime.ReadMemStats(&before)
	start := time.Now()
	for _, own := range buffers {
		running.Go(func() {
			var calls, wrong int64
			for ; !stop.Load(); calls++ {
				var began time.Time
				timed := calls%sampleEvery == 0 && len(own) < cap(own)
				if timed {
					began = time.Now()
				}
				if !c.decide(rand.IntN(c.subjects)) {
					wrong++
				}
				if timed {
					own = append(own, float64(time.Since(began))/1000)
				}
			}
			mu.Lock()
			defer mu.Unlock()
			t.calls, t.wrong, waits = t.calls+calls, t.wrong+wrong, append(waits, own...)
		})
	}
	time.Sleep(length)
	stop.Store(true)
	running.Wait()
	t.rate = float64(t.calls-t.wrong) / time.Since(start).Seconds()
	runtime.ReadMemStats(&after)
	slices.Sort(waits)
	t.median, t.p99 = waits[len(waits)/2], waits[len(waits)*99/100]
	t.redisCPU = (l.info("used_cpu_sys", "used_cpu_user") - cpu) * 1e6 / float64(t.calls)
	t.allocations = float64(after.Mallocs-before.Mallocs) / float64(t.calls)
	return t
}

// race warms the contenders up, and then lets them take turns.
func (l *lab) race(callers int, contenders ...contender) []turn {
	turns := make([][]turn, len(contenders))
	for round := range l.rounds + 1 {
		for i, c := range contenders {
			if t := l.drive(c, callers, l.turn); round > 0 {
				turns[i] = append(turns[i], t)
			}
		}
	}
	medians := make([]turn, len(contenders))
	for i, c := range contenders {
		of := func(field func(turn) float64) (values []float64) {
			for _, t := range turns[i] {
				values = append(values, field(t))
			}
			return values
		}
		m, rates := &medians[i], of(func(t turn) float64 { return t.rate })
		m.rate, m.median, m.p99 = median(rates), median(of(func(t turn) float64 { return t.median })), median(of(func(t turn) float64 { return t.p99 }))
		m.redisCPU, m.allocations = median(of(func(t turn) float64 { return t.redisCPU })), median(of(func(t turn) float64 { return t.allocations }))
		m.rates, m.medians = rates, of(func(t turn) float64 { return t.median })
		for _, t := range turns[i] {
			m.calls, m.wrong = m.calls+t.calls, m.wrong+t.wrong
		}
		l.printf("  %-22s %s  median %.1f µs  p99 %.0f µs  %.2f allocations", c.name, spread(rates), m.median, m.p99, m.allocations)
		if len(l.servers) > 0 {
			l.printf("  Redis CPU %.1f µs", m.redisCPU)
		}
		if m.wrong > 0 {
			l.printf("  %d wrong answers", m.wrong)
		}
		l.printf("\n")
	}
	return medians
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func spread(rates []float64) string {
	return fmt.Sprintf("%9.0f a second (%.0f to %.0f)", median(rates), slices.Min(rates), slices.Max(rates))
}

func ratio(turns []turn) float64 { return pairedRatio(turns[0].rates, turns[1].rates) }

// pairedRatio compares each turn with the peer's next to it, so that a machine whose speed drifts treats both alike.
func pairedRatio(ours, peers []float64) float64 {
	ratios := make([]float64, len(ours))
	for i := range ratios {
		ratios[i] = ours[i] / peers[i]
	}
	return median(ratios)
}
