package envelope

import (
	"regexp"
	"strings"
)

// maxPrefix bytes of a line are looked at for a container's prefix.
const maxPrefix = 200

var (
	// CRI writes: time, stream, and F for a full line or P for a part.
	criPrefix = regexp.MustCompile(`^(\d{4}-\S+) (stdout|stderr) ([FP])\S*(?: |$)`)
	// docker logs -t and kubectl logs --timestamps write nine decimals, which no syslog does.
	timePrefix = regexp.MustCompile(`^(\d{4}-\d\d-\d\dT[\d:]{8}\.\d{9}(?:Z|[+-][\d:]{5})) `)
	// docker compose writes "name | ", perhaps in colour, and kubectl logs --prefix "[pod/name/container] ".
	namePrefix = regexp.MustCompile(`^(?:\x1b\[[\d;]*m)?([\w.@-]+) +\| ?(?:\x1b\[0m ?)?|^\[(pod/\S+)\] `)
)

func (o *Opener) openContainer(line *Line) (name string, err error) {
	start := line.Message[:min(len(line.Message), maxPrefix)]
	if line.Container == "" && strings.ContainsAny(start, "|/") {
		if found := namePrefix.FindStringSubmatch(start); found != nil {
			line.Container = found[1] + found[2]
			line.Message = line.Message[len(found[0]):]
			return "container name", nil
		}
	}
	if line.Stamp != "" {
		return "", ErrNone
	}
	if found := criPrefix.FindStringSubmatch(start); found != nil {
		line.Stamp = found[1]
		line.Message = line.Message[len(found[0]):]
		return "cri", o.join(line, found[2], found[3] == "P")
	}
	if found := timePrefix.FindStringSubmatch(start); found != nil {
		line.Stamp = found[1]
		line.Message = line.Message[len(found[0]):]
		return "timestamp", nil
	}
	return "", ErrNone
}
