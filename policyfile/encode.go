package policyfile

import (
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/iplock/iplock/internal/base/portrange"
	"github.com/iplock/iplock/policy"
)

// Marshal writes a policy as YAML that [Parse] reads back.
func Marshal(p policy.Policy) ([]byte, error) {
	return yaml.MarshalWithOptions(p, yaml.IndentSequence(true), readableDurations(),
		yaml.CustomMarshaler(onOneLine[string]),
		yaml.CustomMarshaler(statusesOnOneLine),
		yaml.CustomMarshaler(portsOnOneLine),
		yaml.CustomMarshaler(onOneLine[time.Duration]))
}

func onOneLine[T string | time.Duration](list []T) ([]byte, error) {
	return yaml.MarshalWithOptions(list, yaml.Flow(true), readableDurations())
}

func portsOnOneLine(ports []policy.Port) ([]byte, error) {
	return []byte("[" + portrange.Format(ports) + "]"), nil
}

func statusesOnOneLine(statuses []int) ([]byte, error) {
	texts := make([]string, len(statuses))
	for i, status := range statuses {
		texts[i] = strconv.Itoa(status)
		if status <= policy.Status5xx {
			texts[i] += "xx"
		}
	}
	return []byte("[" + strings.Join(texts, ", ") + "]"), nil
}

func readableDurations() yaml.EncodeOption {
	return yaml.CustomMarshaler(func(d time.Duration) ([]byte, error) {
		return []byte(policy.FormatDuration(d)), nil
	})
}
