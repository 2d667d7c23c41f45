package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

func serveEmpty(address string) error {
	return http.ListenAndServe(address, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})) //nolint:gosec // at its best, without timeouts
}

// The requests are made beforehand.
const nginxRequests = `
local requests, n = {}, 0
function init()
  for i = 1, 100000 do
    requests[i] = wrk.format('GET', nil, {
      ['X-Real-IP'] = string.format('203.0.%d.%d', 100 + math.floor(i % 10000 / 100), 100 + i % 100),
      ['X-Original-URI'] = '/api/orders?page=2', ['X-Original-Method'] = 'GET', ['X-Original-Host'] = 'example.org'})
  end
end
function request() n = n % #requests + 1; return requests[n] end
`

func (l *lab) write(name string, text []byte) string {
	path := filepath.Join(l.dir, name)
	check(os.WriteFile(path, text, 0o600))
	return path
}

func forwardAuth(l *lab) float64 {
	servers, script := [...]string{freeAddress(), freeAddress()}, l.write("requests.lua", []byte(nginxRequests))
	l.start(servers[0], l.iplock, "serve", "--listen", servers[0], "--admin-listen", freeAddress(), "--data", l.dir, "--policy", l.write("policy.yaml", []byte(benchPolicy)))
	l.start(servers[1], must(os.Executable()), "--serve-empty", servers[1])
	var rates [len(servers)][]float64
	for range (l.rounds + 1) / 2 {
		for i, address := range servers {
			out := must(exec.Command("wrk", "-t1", fmt.Sprint("-c", callers), fmt.Sprint("-d", max(1, int(l.turn.Seconds()))), "-s", script, "http://"+address+"/v1/auth/nginx").Output())
			if bytes.Contains(out, []byte("Non-2xx")) {
				panic(string(out))
			}
			rates[i] = append(rates[i], must(strconv.ParseFloat(string(regexp.MustCompile(`Requests/sec:\s+(\S+)`).FindSubmatch(out)[1]), 64)))
		}
	}
	l.printf("  %-22s %s\n  %-22s %s\n", "iplock", spread(rates[0]), "empty handler", spread(rates[1]))
	return pairedRatio(rates[0], rates[1])
}

// replaySpeed runs each program once on a million lines of sshd.
func replaySpeed(l *lab) float64 {
	const lines = 1_000_000
	var text bytes.Buffer
	at := time.Now().AddDate(0, 0, -7)
	for i := range lines / 4 {
		at = at.Add(time.Second)
		for _, message := range []string{
			"Invalid user %s from %s port 4000", "Failed password for invalid user %s from %s port 4000 ssh2",
			"Received disconnect from %[2]s port 4000:11: Bye Bye [preauth]", "Disconnected from invalid user %s %s port 4000 [preauth]",
		} {
			fmt.Fprintf(&text, "%s host sshd[%d]: %s\n", at.Format(time.Stamp), i, fmt.Sprintf(message, fmt.Sprint("user", i%997), names[i%subjects]))
		}
	}
	log := l.write("auth.log", text.Bytes())
	rate := func(command ...string) float64 {
		start := time.Now()
		check(exec.Command(command[0], command[1:]...).Run())
		rate := lines / time.Since(start).Seconds()
		l.printf("  %-22s %9.0f lines a second\n", filepath.Base(command[0]), rate)
		return rate
	}
	return rate(l.iplock, "replay", log) / rate("fail2ban-regex", "--print-no-missed", "--print-no-ignored", log, "sshd")
}
