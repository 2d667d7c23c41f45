package policyfile

import (
	"time"

	"github.com/goccy/go-yaml"

	"github.com/iplock/iplock/policy"
)

// Marshal writes a policy as YAML that [Parse] reads back.
func Marshal(p policy.Policy) ([]byte, error) {
	return yaml.MarshalWithOptions(p, yaml.IndentSequence(true), readableDurations(),
		yaml.CustomMarshaler(onOneLine[string]),
		yaml.CustomMarshaler(onOneLine[int]),
		yaml.CustomMarshaler(onOneLine[time.Duration]))
}

func onOneLine[T string | int | time.Duration](list []T) ([]byte, error) {
	return yaml.MarshalWithOptions(list, yaml.Flow(true), readableDurations())
}

func readableDurations() yaml.EncodeOption {
	return yaml.CustomMarshaler(func(d time.Duration) ([]byte, error) {
		return []byte(policy.FormatDuration(d)), nil
	})
}
