// Command compare measures iplock beside other limiters. scripts/bench runs it.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

// benchmark returns its figure: a ratio to its peer, unless it says otherwise.
type benchmark struct {
	name   string
	run    func(*lab) float64
	target float64 // 0 for one that is only reported
	atMost bool
}

var benchmarks = []benchmark{
	{"redis-fixed", redisFixed, 4, false},
	{"cluster-fixed", clusterFixed, 3, false},
	{"redis-bucket", redisBucket, 3, false},
	{"redis-latency", redisLatency, 1.2, true},
	{"redis-login", redisLogin, 1.5, false},
	{"default-login", defaultLogin, 1.5, false},
	{"default-success", defaultSuccess, 1.5, false},
	{"cluster-login", clusterLogin, 1.5, false},
	{"login-commands", loginCommands, 15, true},
	{"login-bytes", loginBytes, 700, true},
	{"banned-flood", bannedFlood, 100, false},
	{"memory", inMemory, 1.5, false},
	{"middleware", middleware, 1.5, false},
	{"forward-auth", forwardAuth, 0.8, false},
	{"rls", rateLimitService, 3, false},
	{"redis-bytes", redisBytes, 150, true},
	{"redis-sliding", redisSliding, 0, false},
	{"cluster-bucket", clusterBucket, 0, false},
	{"ten-times", tenTimes, 0, false},
	{"slowest-script", slowestScript, 0, false},
	{"replay", replaySpeed, 0, false},
}

func main() {
	l := &lab{out: os.Stdout}
	asJSON := flag.Bool("json", false, "print only the names and values of the benchmarks that have a target")
	only := flag.String("only", "", "comma-separated names to run")
	profile := flag.String("profile", "", "write a CPU profile to this file")
	empty := flag.String("serve-empty", "", "serve an empty handler at this address, as the peer of forward-auth")
	flag.StringVar(&l.iplock, "iplock", "iplock", "the binary")
	flag.StringVar(&l.ratelimit, "ratelimit", "ratelimit", "the binary of envoyproxy/ratelimit")
	flag.IntVar(&l.rounds, "rounds", 15, "turns of each contender")
	flag.DurationVar(&l.turn, "time", 300*time.Millisecond, "length of a turn")
	flag.Parse()
	if *empty != "" {
		log.Fatal(serveEmpty(*empty))
	}
	if *asJSON {
		l.out = io.Discard
	}
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}

	type figure struct {
		Name  string  `json:"name"`
		Value float64 `json:"value"`
	}
	figures := []figure{}
	l.printf("%s, %d cores; medians of %d turns of %v, with the lowest and highest\n", runtime.Version(), runtime.NumCPU(), l.rounds, l.turn)
	for _, b := range benchmarks {
		if *only != "" && !slices.Contains(strings.Split(*only, ","), b.name) || *asJSON && b.target == 0 {
			continue
		}
		l.printf("\n%s\n", b.name)
		value := math.Round(100*l.run(b)) / 100
		l.printf("  = %v%s\n", value, b.verdict(value))
		figures = append(figures, figure{b.name, value})
	}
	if *asJSON {
		check(json.NewEncoder(os.Stdout).Encode(figures))
	}
}

func (b benchmark) verdict(value float64) string {
	switch {
	case b.target == 0:
		return ""
	case b.atMost && value <= b.target || !b.atMost && value >= b.target:
		return fmt.Sprintf(" (reaches %v)", b.target)
	}
	return fmt.Sprintf(" (MISSES %v)", b.target)
}

// check panics, so that a benchmark's servers are stopped on the way out.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
